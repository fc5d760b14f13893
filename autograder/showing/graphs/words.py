"""A graph in words, for terminals and screen readers."""

from autograder.measuring.graph import Graph
from autograder.showing.graphs.boxes import Box, count_states


def summary(graph: Graph) -> str:
    labels = [root.label for root in graph.roots]
    subject = ", ".join(labels) if len(labels) <= 4 else f"{len(labels):,} tensors"
    operations = [node for node in graph.nodes if node.state != "leaf"]
    if not operations:
        return f"Graph of {subject}: no operations."
    plural = "" if len(operations) == 1 else "s"
    return f"Graph of {subject}: {len(operations):,} operation{plural} ({count_states(operations)})."


def graph_text(graph: Graph, boxes: list[Box]) -> str:
    width = len(str(len(boxes)))
    lines = [summary(graph)]
    for number, box in enumerate(boxes, 1):
        sources = ", ".join(str(source + 1) for source in box.inputs)
        lines.append(
            f"{number:>{width + 1}}. {box.title}: {box.kind}" + (f", from {sources}" if sources else "")
        )
        lines += [" " * (width + 5) + detail for detail in box.details]
    return "\n".join(lines)
