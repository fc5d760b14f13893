"""A new leaf is made from a graph at every step, and its gradient is left there."""

from collections.abc import Iterable, Sequence

from autograder.explaining.accounts.backward import Backward
from autograder.explaining.accounts.nodes import Call
from autograder.explaining.accounts.records import Leaf
from autograder.explaining.accounts.run import Run
from autograder.explaining.accounts.ways_out import Exit
from autograder.explaining.families.cuts import cut_at
from autograder.explaining.family import Family
from autograder.explaining.findings import Finding


class DeadEnds(Family):
    """The leaf is made to learn, is all that a loss reaches, or stands in the loss's way."""

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._ends: dict[Exit, tuple[Leaf, Call]] = {}  # the leaf that each made, and a call into it

    def after_backward(self, backward: Backward) -> None:
        call = backward.call
        if not (call.accumulates and call.number > 1 and call.gets_a_look):
            return
        for tensor, leaf in backward.leaves:
            for exit in self.run.exits.origins.get(tensor) or ():
                is_new = exit.iteration == call.at.iteration and exit.iterations > 1
                if exit.way != "copy" or not is_new or exit.is_guess or exit.truncates:
                    continue
                is_meant_to_learn = leaf.is_parameter or len(backward.leaves) == 1
                is_in_the_way = any(x.stepper and x in exit.behind_graph for _, x in backward.leaves)
                is_made_there = leaf.made_at is exit.first.site
                if (is_meant_to_learn and is_made_there) or (is_in_the_way and not leaf.is_probed):
                    self._ends[exit] = leaf, call

    def finish(self, found: Sequence[Finding], crashed: bool) -> Iterable[Finding]:
        for exit, (leaf, last) in self._ends.items() if not self.run.gradients.are_hooked else ():
            is_used = leaf.is_trained or leaf.grad_was_read or last.was_read and not leaf.is_parameter
            if not is_used and any(source.was_applied for source in exit.behind_graph):
                yield cut_at(
                    exit,
                    "The gradient ends in the new tensor, where nothing applies or reads it.",
                    "say so with `.detach()`",
                    (last.at.place, "backpropagates into it"),
                    unless="the gradient is meant to stop here",
                )
