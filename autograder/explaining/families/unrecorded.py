"""A value in a graph is changed through `.data`, so backward does not know of the change."""

from collections.abc import Iterable, Sequence

from torch import Tensor

from autograder.explaining.accounts.run import Run
from autograder.explaining.accounts.timeline import Site
from autograder.explaining.family import Family
from autograder.explaining.findings import Finding, Kind, Related

UNRECORDED = Kind("change-not-recorded", "Autograd does not see this change", "14-no-error-still-wrong")

_SCALINGS = ("mul", "imul", "div", "itruediv", "neg")
_SHIFTS = ("add", "iadd", "sub", "isub")  # their derivative is 1


class Unrecorded(Family):
    """To round, clamp or mask in this way is an old form of straight-through estimate. To scale is not."""

    kinds = (UNRECORDED,)

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._changes: dict[Site, dict[Site, bool]] = {}  # by who built the value: whether each scales it

    def data_changed(self, tensor: Tensor, operation: str) -> None:
        stamp, name = self.run.nodes.stamp(tensor.grad_fn), operation.strip("_")
        if stamp.passed is None and name not in _SHIFTS:
            self._changes.setdefault(stamp.site, {})[self.run.timeline.site()] = name in _SCALINGS

    def finish(self, found: Sequence[Finding], crashed: bool) -> Iterable[Finding]:
        for built, changes in self._changes.items():
            if built.backpropagated and all(changes.values()):
                yield UNRECORDED.at(
                    next(iter(changes)).place,
                    "This line scales a value through `.data`, which autograd does not record. So the "
                    "gradient that goes back through that value lacks the factor.",
                    "Compute a new tensor from the value itself, as in `x = x / 255`.",
                    (built.place, "builds the value"),
                    unless="the gradient is meant to ignore that factor",
                )

    def assumptions(self) -> Iterable[Related]:
        note = "changes a value through `.data`, so its gradient takes no account of that"
        used = (changes for built, changes in self._changes.items() if built.backpropagated)
        return (Related(site.place, note) for changes in used for site in changes)
