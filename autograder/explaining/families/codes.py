"""A decoder is given looked-up codes as they are, so its loss never reaches the encoder that chose them."""

from collections.abc import Iterable, Sequence

from autograder.explaining.accounts.backward import Backward
from autograder.explaining.accounts.run import Run
from autograder.explaining.accounts.terms import gathered, is_linear
from autograder.explaining.accounts.timeline import Site
from autograder.explaining.accounts.ways_out import Exit
from autograder.explaining.families.cuts import GRAPH_CUT
from autograder.explaining.family import Family
from autograder.explaining.findings import Finding, listed
from autograder.explaining.routing import DIFFERENCES
from autograder.internals.nodes import Node
from autograder.measuring.reach import everything_under


class Codes(Family):
    """Choices are everywhere. This is one whose chooser learns only to move towards what it has chosen."""

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._found: dict[Exit, Finding] = {}
        self._calls: set[Site] = set()

    def after_backward(self, backward: Backward) -> None:
        call = backward.call
        if not (call.accumulates and call.gets_a_look):
            return
        self._calls.add(call.at.site)
        if call.number > 1:
            return
        choices = {c.exit for x in backward.stamps.values() for c in x.constants if c.exit.way == "discrete"}
        for choice in choices:
            if choice.first.stack and (finding := self._cut_by(choice, backward)):
                self._found[choice] = finding

    def finish(self, found: Sequence[Finding], crashed: bool) -> Iterable[Finding]:
        return () if found or len(self._calls) > 1 else list(self._found.values())[:1]

    def _cut_by(self, choice: Exit, backward: Backward) -> Finding | None:
        reach, stamps, leaf_of = backward.reach, backward.stamps, self.run.gradients.leaf

        def uses_of(node: Node) -> list[str]:
            return [c.function for c in stamps[node].constants if c.exit is choice] if node in stamps else []

        uses = gathered(reach, uses_of)
        lookups = {stamp.site for node, stamp in stamps.items() if uses[node]}
        commitments = {
            node
            for node, stamp in stamps.items()
            for exit, function, *_ in stamp.constants
            if function in DIFFERENCES and (exit is choice or not lookups.isdisjoint(exit.sources))
        }
        otherwise = everything_under(reach.tops, ends_at=commitments.__contains__)
        learning = set(map(leaf_of, otherwise.leaves.values()))
        encoder = [
            x for _, x in backward.leaves if x.stepper and x in choice.behind_graph and x not in learning
        ]
        weights = {id(tensor) for tensor, x in backward.leaves if x.stepper and x not in choice.leaves}
        layers = (x for x in otherwise.operations if stamps[x].weight in weights and not is_linear(x))
        decoder = min((stamps[x] for x in layers if uses[x]), key=lambda stamp: stamp.clock, default=None)
        if not (encoder and decoder):
            return None
        names = self.run.names_of(encoder)
        return GRAPH_CUT.at(
            choice.first.place,
            f"This line chooses codes, and a choice has no gradient. Layers that take the codes send none "
            f"back to {listed(names)}, which learn only to move towards the chosen codes.",
            "Give those layers a straight-through estimate in place of the codes: "
            "`z + (codes - z).detach()`, where `z` is what the codes were chosen for.",
            (decoder.place, "takes the codes"),
            unless="the encoder is not meant to learn from what follows the codes",
            names=names,
        )
