"""Draws a graph that torchviz or the graphviz package describes, with no `dot` program."""

import re
from collections.abc import Mapping

from autograder.showing.graphs.picture import render
from autograder.showing.graphviz import new_graph

_EMPTY_LINE = re.compile(r"(\A|(?<=\n)|(?<=\\[nlr]))(?=\n|\\[nlr])")


def redraw(dot_source: str) -> tuple[str, str]:
    """The picture as SVG, and as text. torchviz names nodes by address, so they are numbered afresh."""
    given = new_graph(string=dot_source)
    picture = new_graph(directed=given.directed, strict=False, name="drawing")
    picture.graph_attr.update({**_safe(given.graph_attr), "bgcolor": "white", "pad": 0.15})
    picture.node_attr.update(_safe(given.node_attr))
    picture.edge_attr.update(_safe(given.edge_attr))
    numbers = {node: number for number, node in enumerate(given.nodes(), 1)}
    lines = [f"A Graphviz drawing of {len(numbers)} boxes."]
    for node, number in numbers.items():
        label = (node.attr.get("label") or r"\N").replace(r"\N", node)
        picture.add_node(number, **_safe({**node.attr, "label": label}))
        sources = ", ".join(map(str, sorted(numbers[source] for source in given.predecessors(node))))
        lines.append(f"{number:>3}. {' '.join(label.split())}" + (f", from {sources}" if sources else ""))
    for edge in given.edges():
        picture.add_edge(numbers[edge[0]], numbers[edge[1]], **_safe(edge.attr))
    return render(picture), "\n".join(lines)


def _safe(attributes: Mapping[str, str]) -> dict[str, str]:
    # An empty line in a label, as torchviz gives a result, makes Graphviz 14 free a wild pointer.
    return {k: _EMPTY_LINE.sub(" ", v) if k.endswith("label") else v for k, v in attributes.items()}
