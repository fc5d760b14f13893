"""Turns a graph into a few labelled boxes, folding the long stretches."""

from collections import Counter
from dataclasses import dataclass
from itertools import groupby

from autograder.measuring.graph import Graph, GraphNode, Saved
from autograder.units import format_bytes

MOST_OPERATIONS = 36
_KEPT_AT_EACH_END = 8
_KEPT_BORDERS = 4
_MOST_LEAVES = 12
_MOST_ROOTS = 8
_MOST_SLOTS = 5
_WIDEST_SOURCE = 44


@dataclass(frozen=True)
class Box:
    kind: str  # a node's state, "folded" or "tensor"
    title: str
    details: tuple[str, ...]
    inputs: tuple[int, ...]  # indices of earlier boxes


def to_boxes(graph: Graph) -> list[Box]:
    groups = _groups(graph)
    box_of = {member: position for position, group in enumerate(groups) for member in group}
    boxes = []
    for position, group in enumerate(groups):
        members = [graph.nodes[member] for member in group]
        sources = dict.fromkeys(box_of[source] for node in members for source in node.inputs)
        inputs = tuple(source for source in sources if source != position)
        boxes.append(_single(members[0], inputs) if len(members) == 1 else _folded(members, inputs))
    for root in graph.roots[:_MOST_ROOTS]:
        title = f"{root.label} {_shape(root.shape)}"
        if root.node is None:
            boxes.append(Box("tensor", title, ("no graph: it does not require grad",), ()))
        else:
            boxes.append(Box("tensor", title, (), (box_of[root.node],)))
    if others := graph.roots[_MOST_ROOTS:]:
        tops = dict.fromkeys(box_of[root.node] for root in others if root.node is not None)
        boxes.append(Box("tensor", f"and {len(others):,} more", (), tuple(tops)))
    return boxes


def count_states(nodes: list[GraphNode]) -> str:
    counts: Counter[str] = Counter(node.state for node in nodes)
    states = ("live", "freed", "modified in place", "saves nothing")
    return ", ".join(f"{state}: {counts[state]:,}" for state in states if counts[state])


def _groups(graph: Graph) -> list[list[int]]:
    """The nodes of each box. A fold is a run of neighbours in the graph's order, so it makes no cycle."""
    operations = [index for index, node in enumerate(graph.nodes) if node.state != "leaf"]
    if len(operations) <= MOST_OPERATIONS:
        kept = set(operations)
    else:
        kept = {*operations[:_KEPT_AT_EACH_END], *operations[-_KEPT_AT_EACH_END:], *_borders(graph)}
    groups: list[list[int]] = []
    for is_kept, run in groupby(operations, kept.__contains__):
        members = list(run)
        groups += [[index] for index in members] if is_kept else [members]
    leaves = [index for index, node in enumerate(graph.nodes) if node.state == "leaf"]
    if len(leaves) > _MOST_LEAVES:
        in_view = {source for index in kept for source in graph.nodes[index].inputs}
        leaves.sort(key=lambda leaf: leaf not in in_view)
        shown = min(len(in_view.intersection(leaves)), MOST_OPERATIONS)
        leaf_groups = [[leaf] for leaf in leaves[:shown]] + [leaves[shown:]]
    else:
        leaf_groups = [[leaf] for leaf in leaves]
    return sorted((group for group in leaf_groups + groups if group), key=min)


def _borders(graph: Graph) -> list[int]:
    """The nodes that a backward call would trip over first."""
    modified = [index for index, node in enumerate(graph.nodes) if node.state == "modified in place"]
    freed = [index for index, node in enumerate(graph.nodes) if node.state == "freed"]
    return modified[-_KEPT_BORDERS:] + freed[-1:]


def _single(node: GraphNode, inputs: tuple[int, ...]) -> Box:
    if node.state == "leaf":
        return Box("leaf", f"{node.name} {_shape(node.shape)}".strip(), (), ())
    freed = [slot.name for slot in node.saved if slot.state == "freed"]
    held = [_slot(slot) for slot in node.saved if slot.state != "freed"]
    if len(held) > _MOST_SLOTS:
        held[_MOST_SLOTS - 1 :] = [f"and {len(held) - _MOST_SLOTS + 1} more"]
    details = held + ([f"had saved {', '.join(freed[:_MOST_SLOTS])}"] if freed else [])
    if node.place:
        source = node.place.source
        source = source if len(source) <= _WIDEST_SOURCE else source[: _WIDEST_SOURCE - 1] + "…"
        details += [f"{node.place}, iteration {node.iteration}", *([source] if source else [])]
    return Box(node.state, node.name, tuple(details), inputs)


def _slot(slot: Saved) -> str:
    text = f"saved {slot.name}" + (f" = {slot.alias}" if slot.alias else "")
    if slot.shape is not None:
        text += f" {_shape(slot.shape)}, {format_bytes(slot.size)}"
    return text + (", changed since" if slot.state == "modified" else "")


def _folded(members: list[GraphNode], inputs: tuple[int, ...]) -> Box:
    if members[0].state == "leaf":
        return Box("leaf", f"{len(members):,} more leaves", (), ())
    details = [count_states(members)]
    iterations = [node.iteration for node in members if node.iteration is not None]
    if iterations and min(iterations) < max(iterations):
        details.append(f"iterations {min(iterations)} to {max(iterations)}")
    return Box("folded", f"{len(members):,} operations", tuple(details), inputs)


def _shape(shape: tuple[int, ...]) -> str:
    return f"[{', '.join(map(str, shape))}]" if shape else "(scalar)"
