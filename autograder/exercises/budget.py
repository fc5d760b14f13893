"""A limit on peak memory. It is a share of the plain computation's peak, so it holds on any release."""

from collections.abc import Callable, Iterator
from typing import Any, ClassVar

import torch
from torch.optim import Optimizer

from autograder.exercises.base import Check, Exercise
from autograder.internals.placement import CPU
from autograder.measuring.memory import memory_meter
from autograder.measuring.recorder import Recording

NAME = "budget"


class BudgetedExercise(Exercise):
    """The loop's highest peak must be at most `share` of the plain loop's."""

    share: ClassVar[float]
    advice: ClassVar[str]  # for a loop that is over the budget
    optimizer: Optimizer

    def plain_epoch(self) -> None:
        """One epoch that makes no effort to save memory."""
        self.optimizer.zero_grad()
        torch.stack(list(self.losses(0).values())).sum().backward()
        self.optimizer.step()

    def conditions(self, recording: Recording, returned: Any) -> Iterator[Check]:
        peaks = recording.memory.peaks
        if not peaks or len(peaks) < len(recording.steps):
            yield Check(NAME, False, "Not judged, since no whole epoch was measured.", judged=False)
            return
        untouched = type(self)(self.size, self.epochs)
        # Two epochs, since the optimizer has no state during the first.
        plain = peak_of(untouched.plain_epoch, times=2)
        yield within_budget(max(peaks), plain, self.share, self.advice)


def peak_of(compute: Callable[[], object], times: int = 1) -> int:
    """The most bytes of CPU tensors that `compute` had made and not yet released."""
    with memory_meter(CPU) as (trace, end_epoch):
        for _ in range(times):
            compute()
            end_epoch()
    if not trace.peaks:
        raise RuntimeError("memory could not be measured: take the profiler out")
    return max(trace.peaks)


def within_budget(peak: int, plain: int, share: float, advice: str) -> Check:
    fits = peak <= share * plain
    message = (
        f"The peak is {peak / 1e6:.2f} MB, which is {peak / plain:.0%} of the plain version's "
        f"{plain / 1e6:.2f} MB. The budget is {share:.0%}, or {share * plain / 1e6:.2f} MB."
    )
    return Check(NAME, fits, message if fits else f"{message} {advice}")
