"""A recurrent cell's state is detached at every time step, and not only between two backward calls."""

from collections.abc import Iterable, Sequence

from autograder.explaining.accounts.backward import Backward
from autograder.explaining.accounts.run import Run
from autograder.explaining.accounts.timeline import Site
from autograder.explaining.accounts.ways_out import Exit
from autograder.explaining.families.cuts import cut_at
from autograder.explaining.family import Family
from autograder.explaining.findings import Finding
from autograder.internals.nodes import Node
from autograder.measuring.places import Place
from autograder.measuring.reach import everything_under

_STEPS_OF_A_SEQUENCE = 3
_NEARLY_ALL = 0.7  # the first state has no graph to lose; a cut at every second step gives 0.5


class Recurrence(Family):
    """Truncation is ordinary: it comes once for each backward call, or once in several time steps."""

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._cut: dict[Exit, Place] = {}  # with the backward call

    def after_backward(self, backward: Backward) -> None:
        if not (self.run.exits.all and backward.call.accumulates and backward.call.gets_a_look):
            return
        for node, stamp in backward.stamps.items():
            for exit, *_ in stamp.constants:
                is_a_cells = stamp.is_a_time_step and _cuts_every_step(exit, stamp.site)
                if is_a_cells or _leaves_only_the_last_step(exit, node, backward):
                    self._cut.setdefault(exit, backward.call.at.place)

    def finish(self, found: Sequence[Finding], crashed: bool) -> Iterable[Finding]:
        for exit, call in self._cut.items() if not found else ():
            yield cut_at(
                exit,
                "A recurrent layer's state goes through it at every call, so no gradient goes back from one "
                "time step to the one before.",
                "nothing need change. To truncate, detach the state once for each backward call",
                (call, "backpropagates the whole sequence"),
                unless="each call of that layer is meant to learn on its own",
            )


def _cuts_every_step(exit: Exit, layer: Site) -> bool:
    times = exit.sources.get(layer, 0)
    is_explicit = exit.way in ("detach", "data", "copy") and bool(exit.first.stack)
    return is_explicit and times >= max(_STEPS_OF_A_SEQUENCE * exit.iterations, _NEARLY_ALL * layer.runs)


def _leaves_only_the_last_step(exit: Exit, user: Node, backward: Backward) -> bool:
    """Of a recurrence written by hand: a trained layer leads from the cut to the line whose value it takes.

    Where the loss has other steps too, the cut is one of several ways through time, as in a refinement loop.
    """
    if exit.truncates or exit.clock == exit.since:  # a stack of layers is cut at one moment
        return False
    stamps = backward.stamps
    states = [site for site in exit.sources if _cuts_every_step(exit, site)]
    for node, stamp in stamps.items() if states else ():
        if stamp.site in states and user in (under := everything_under([node]).operations):
            step = (stamps[x] for x in under if x in stamps and stamps[x].clock >= stamps[user].clock)
            runs = {x.operation for x in stamps.values() if x.site in (stamp.site, stamps[user].site)}
            return any(x.uses_parameter for x in step) and runs == {stamp.operation, stamps[user].operation}
    return False
