"""What was kept as a snapshot of parameters is the parameters themselves, and has moved with them."""

from collections.abc import Iterable, Sequence

from torch import Tensor, nn

from autograder.explaining.accounts.run import Run
from autograder.explaining.accounts.timeline import Site
from autograder.explaining.accounts.ways_out import Exit
from autograder.explaining.families.aliases import SHARED_MEMORY
from autograder.explaining.family import Family
from autograder.explaining.findings import Finding
from autograder.measuring.graph import memory_of

_KEEP_A_COPY = "Keep a copy: `p.detach().clone()` of a parameter, or `copy.deepcopy` of a `state_dict()`."


class Snapshots(Family):
    """`p - p.detach()` is a way to write a gradient. It is no snapshot: nothing moves `p` in between."""

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._found: dict[Site, Finding] = {}

    def met_own_memory(self, current: Tensor, other: Tensor, is_restored: bool) -> None:
        leaves = self.run.gradients.leaves
        for exit in self.run.exits.origins.get(other) or ():
            site = exit.first.site
            if exit.clock == self.run.timeline.clock or not site.stack or site in self._found:
                continue  # spares `x - x.detach()` a search through every leaf
            owners = (x for tensor, x in leaves.items() if x in exit.leaves and _is_same(tensor, current))
            changed = next((leaf.changed for leaf in owners), None)
            if changed and changed.clock > exit.clock:
                self._found[site] = _finding(exit, self.run.timeline.site(), changed.site, is_restored)

    def finish(self, found: Sequence[Finding], crashed: bool) -> Iterable[Finding]:
        return self._found.values()


def _is_same(parameter: Tensor, current: Tensor) -> bool:
    return isinstance(parameter, nn.Parameter) and memory_of(parameter) == memory_of(current)


def _finding(exit: Exit, use: Site, change: Site, is_restored: bool) -> Finding:
    effect = "restoring it changes nothing" if is_restored else "their difference is always 0"
    return SHARED_MEMORY.at(
        exit.first.place,
        f"`{exit.operation}` copies nothing: it gives the parameters' own memory. What is kept here has "
        f"moved with them since, so {effect}.",
        _KEEP_A_COPY,
        (change.place, "moved both"),
        (use.place, "restores it" if is_restored else "compares the two"),
        unless="you want the latest values, and not the old ones",
    )
