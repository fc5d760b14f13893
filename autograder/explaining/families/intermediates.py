"""A custom Function saves a value that its forward computed, and is then differentiated twice."""

from collections.abc import Iterable, Sequence

from torch import Tensor

from autograder.explaining.accounts.backward import Backward
from autograder.explaining.accounts.run import Run
from autograder.explaining.families.cuts import GRAPH_CUT
from autograder.explaining.family import Family
from autograder.explaining.findings import Finding
from autograder.explaining.source import nearest_call
from autograder.internals.nodes import Node, function_of, held_tensors
from autograder.measuring.places import is_users, place_at


class Intermediates(Family):
    """Saved inputs and outputs come back with their graph. Whatever else forward made has none."""

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._found: dict[type, Finding] = {}

    def before_backward(self, backward: Backward) -> None:
        call = backward.call
        for node in backward.stamps if call.creates_graph and call.number == 1 else ():
            function = function_of(node)
            code = getattr(getattr(function, "forward", None), "__code__", None)
            if code and is_users(code.co_filename) and self._saves_an_intermediate(node):
                forward = place_at(code, max(line or 0 for *_, line in code.co_lines()))
                self._found[function] = GRAPH_CUT.at(
                    nearest_call((forward,), "save_for_backward") or forward,
                    f"`{function.__name__}` saves a value that its `forward` computed, and that has no "
                    "graph. The first derivative is right. The second treats that value as a constant.",
                    "Save only inputs and outputs, and compute the value again in `backward`.",
                    (call.at.place, "takes a derivative with `create_graph=True`"),
                    unless="the second derivative is meant to leave that term out",
                )

    def finish(self, found: Sequence[Finding], crashed: bool) -> Iterable[Finding]:
        return self._found.values()

    def _saves_an_intermediate(self, node: Node) -> bool:
        def is_from_an_input(tensor: Tensor) -> bool:
            return any(exit.way == "function" for exit in self.run.exits.origins_of([tensor]))

        return any(is_from_an_input(tensor) and not _is_mask(tensor) for tensor in held_tensors(node))


def _is_mask(tensor: Tensor) -> bool:
    """A handful of distinct values, such as signs or two slopes, does not change with the input."""
    return not tensor.is_floating_point() or len(tensor.unique()) <= 3
