"""A cut keeps a loss from parameters that its optimizer holds, while another step trains them."""

import weakref
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from autograder.explaining.accounts.backward import Backward
from autograder.explaining.accounts.records import Leaf, Update
from autograder.explaining.accounts.run import Run
from autograder.explaining.accounts.timeline import Site
from autograder.explaining.accounts.ways_out import Exit
from autograder.explaining.families.cuts import cut_at
from autograder.explaining.family import Family
from autograder.explaining.findings import Finding, Related, listed
from autograder.explaining.suspects import blame


class _Cut(NamedTuple):
    exit: Exit
    leaves: list[Leaf]


class Withheld(Family):
    """An actor often detaches an encoder that it shares with a critic. So a `detach` is only listed."""

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._exits: dict[Site, list[Exit]] = {}  # by call
        self._cuts: dict[Site, _Cut] = {}  # by step
        self._applied: dict[Site, weakref.WeakSet[Leaf]] = defaultdict(weakref.WeakSet)  # by step

    def after_backward(self, backward: Backward) -> None:
        if backward.call.gets_a_look and not backward.is_nested:
            exits = self.run.constants.in_loss_of(backward).uses
            self._exits[backward.call.at.site] = list(filter(_is_a_plain_cut, exits))

    def before_update(self, update: Update) -> None:
        stepper, call = update.stepper, self.run.gradients.latest
        if not (stepper and call and update.applied and self.run.exits.all):
            return
        applied = self._applied[update.at.site]
        applied.update(leaf for leaf, _, _ in update.applied)
        if (cut := self._cuts.get(update.at.site)) and not applied.isdisjoint(cut.leaves):
            del self._cuts[update.at.site]
        if call.gets_a_look and len(update.applied) < len(stepper.leaves):
            left = [leaf for leaf in stepper.leaves if leaf not in applied and leaf.was_applied]
            for exit in sorted(self._exits.get(call.at.site, ()), key=blame):
                if behind := [leaf for leaf in left if leaf in exit.leaves]:
                    self._cuts[update.at.site] = _Cut(exit, behind)
                    if _is_an_accident(exit):
                        self.run.names_of(behind)

    def finish(self, found: Sequence[Finding], crashed: bool) -> Iterable[Finding]:
        for step, (exit, leaves) in self._cuts.items() if not found else ():
            if _is_an_accident(exit):
                names = self.run.names_of(leaves)
                yield cut_at(
                    exit,
                    f"So this loss gives no gradient to {listed(names)}, though its optimizer holds them.",
                    "say so with `.detach()`",
                    (step.place, "has nothing to apply to them"),
                    unless="they are meant to learn only from their other loss",
                    names=names,
                )

    def assumptions(self) -> Iterable[Related]:
        note = "keeps the gradient from parameters that an optimizer holds"
        return (Related(cut.exit.first.place, note) for cut in self._cuts.values())


def _is_a_plain_cut(exit: Exit) -> bool:
    is_explicit = exit.way in ("copy", "data", "detach") and bool(exit.first.stack)
    return is_explicit and not (exit.is_guess or exit.truncates or exit.is_only_a_target)


def _is_an_accident(exit: Exit) -> bool:
    """Old code detaches a result with `.data`. On a weight, it is taken for the way to its values."""
    return exit.way == "copy" or exit.way == "data" and not exit.behind_graph
