"""One loss is backpropagated twice, and a step applies both gradients."""

from collections.abc import Iterable, Sequence

from autograder.explaining.accounts.backward import Backward
from autograder.explaining.accounts.nodes import Call
from autograder.explaining.accounts.records import Update
from autograder.explaining.accounts.run import Run
from autograder.explaining.accounts.terms import from_the_top, is_linear
from autograder.explaining.accounts.timeline import Site
from autograder.explaining.family import Family
from autograder.explaining.findings import Finding, Kind
from autograder.internals.nodes import returns_scalar

COUNTED_TWICE = Kind(
    "loss-counted-twice", "One loss is backpropagated twice", "10-when-retain-graph-is-right"
)


class Doubling(Family):
    kinds = (COUNTED_TWICE,)

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._pairs: dict[Site, tuple[Call, Call]] = {}  # since the last update
        self._found: dict[Site, Finding] = {}

    def before_backward(self, backward: Backward) -> None:
        call, reach = backward.call, backward.reach
        if not (
            backward.again and call.accumulates and call.gets_a_look and all(map(returns_scalar, reach.tops))
        ):
            return
        crown = from_the_top(reach, is_linear)
        summed = {*reach.tops, *(child for node in crown for child in reach.operations[node])}
        for node in summed.intersection(backward.again):
            stamp = backward.stamps[node]
            if stamp.was_root and returns_scalar(node) and stamp.passed and stamp.passed.accumulates:
                self._pairs[stamp.passed.at.site] = stamp.passed, call

    def before_update(self, update: Update) -> None:
        for site, (first, second) in self._pairs.items():
            if any(first in calls and second in calls for _, calls, _ in update.applied):
                self._found[site] = COUNTED_TWICE.at(
                    first.at.place,
                    "This call backpropagates a loss that a later call backpropagates again. Nothing clears "
                    "the gradients between the two, so the step applies both.",
                    "Drop this call. To look at its gradient, take it with `torch.autograd.grad`.",
                    (second.at.place, "backpropagates it again"),
                    (update.at.place, "applies both"),
                    unless="that loss is meant to count twice",
                )
        self._pairs.clear()

    def finish(self, found: Sequence[Finding], crashed: bool) -> Iterable[Finding]:
        return self._found.values()
