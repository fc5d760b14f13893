"""Finds the write that gave a lasting tensor a graph, as `table[i] = loss` does."""

from autograder.explaining.accounts.nodes import Stamp
from autograder.explaining.accounts.run import Run
from autograder.internals.nodes import Node, is_view, operation_of
from autograder.measuring.graph import inputs_of

_WRITES = ("IndexPut", "CopySlices", "Copy")


def write_behind(run: Run, node: Node | None) -> Stamp | None:
    """If `node` is a write, the latest of that tensor's writes to bring in a value with a graph."""
    while node is not None and _is_write(run, node):
        inputs = inputs_of(node)
        values = [child for child in inputs if not _is_write(run, child)]
        if any(_is_computed(run, value) for value in values):
            return run.nodes.stamp(node)
        node = next((child for child in inputs if child not in values), None)
    return None


def _is_write(run: Run, node: Node) -> bool:
    if operation_of(node) not in _WRITES:
        return False
    site = run.nodes.stamp(node).site
    return bool(site.stack) and site in run.writes.sites


def _is_computed(run: Run, value: Node) -> bool:
    """And not just moved within the same tensor, as in `table[:-1] = table.clone()[1:]`."""
    while len(inputs := inputs_of(value)) == 1 and (is_view(value) or operation_of(value) == "Clone"):
        value = inputs[0]
    return not _is_write(run, value)
