"""Runs a prediction's code to learn what really happens."""

from collections.abc import Callable
from dataclasses import dataclass

import torch

from autograder.measuring.failure import Failure, own_frames
from autograder.measuring.isolation import isolated


@dataclass(frozen=True)
class CaseRun:
    failure: Failure | None
    step: int | None  # None on success
    printed: str


def run_case(case: Callable[[], object]) -> CaseRun:
    """The step is the value of the code's own `step` variable when it raises, or 0 if it has none."""
    with isolated(seed=0, dtype=torch.float32, device=torch.device("cpu")) as printed:
        try:
            case()
        except RuntimeError as error:  # any other error is a fault of the notebook's, and no outcome
            steps = [frame.f_locals["step"] for frame, _ in own_frames(error) if "step" in frame.f_locals]
            return CaseRun(Failure.of(error), steps[-1] if steps else 0, printed.getvalue())
    return CaseRun(None, None, printed.getvalue())
