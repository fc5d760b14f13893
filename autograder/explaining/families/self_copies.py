"""A network is copied onto itself, or compared with itself, because its supposed copy is a second name."""

import ast
from collections.abc import Iterable, Sequence
from types import CodeType, FrameType

from torch import Tensor

from autograder.explaining.accounts.run import Run
from autograder.explaining.accounts.timeline import Site
from autograder.explaining.families.aliases import SHARED_MEMORY
from autograder.explaining.family import Family
from autograder.explaining.findings import Finding
from autograder.explaining.second_names import giving_a_second_name
from autograder.explaining.source import called_by, lines_of, names_in, nodes_in
from autograder.measuring.places import Place, place_at
from autograder.measuring.variables import locals_of


class SelfCopies(Family):
    """Two networks may share a layer, and a sync then copies that onto itself. They do not share them all."""

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._found: dict[Site, Finding | None] = {}
        self._paired: dict[tuple[CodeType, int], list[str]] = {}  # by line: the variables of its `zip` loop

    def met_own_memory(self, parameter: Tensor, other: Tensor, is_restored: bool) -> None:
        site = self.run.timeline.site()
        if not is_restored or site in self._found:
            return
        self._found[site] = None
        # A state that was taken earlier, and changed in part, is loaded on purpose.
        if any(exit.first.stack == site.stack for exit in self.run.exits.origins.get(other) or ()):
            self._found[site] = self._finding(parameter, site, "copies them onto themselves")

    def weight_handled(self, weight: Tensor, caller: FrameType) -> None:
        line = caller.f_code, caller.f_lineno or 0
        if line not in self._paired:
            self._paired[line] = _paired_at(place_at(*line))
        if not self._paired[line] or self._found.get(site := self.run.timeline.site(), True) is None:
            return
        variables = {**caller.f_globals, **locals_of(caller)}
        if sum(variables.get(name) is weight for name in self._paired[line]) < 2:
            self._found[site] = None
        elif site not in self._found:
            self._found[site] = self._finding(weight, site, "pairs each with itself")

    def finish(self, found: Sequence[Finding], crashed: bool) -> Iterable[Finding]:
        return filter(None, self._found.values())

    def _finding(self, parameter: Tensor, use: Site, effect: str) -> Finding | None:
        if not (alias := giving_a_second_name(parameter, self.run.timeline.frames())):
            return None
        return SHARED_MEMORY.at(
            alias,
            "This line copies no parameter: it gives the same ones a second name. So whatever is done to "
            f"one name is done to both, and a later line {effect}.",
            "Make a copy of your own, with `copy.deepcopy`.",
            (use.place, effect),
            unless="the two are meant to be one network",
        )


def _paired_at(place: Place) -> list[str]:
    """The variables that a loop over `zip(...)` takes side by side, of those that this statement uses."""
    around = [node for node in nodes_in(place.file) if place.line in lines_of(node)]
    statements = [node for node in around if isinstance(node, ast.stmt)]
    loops = [node for node in statements if type(node) is ast.For]
    loops += [loop for node in around for loop in getattr(node, "generators", ())]
    zips = [loop for loop in loops if "zip" in map(called_by, ast.walk(loop.iter))]
    paired = {name for loop in zips for name in names_in(loop.target) & names_in(statements[-1])}
    return sorted(paired) if len(paired) > 1 else []
