"""Lays out every place once, so that no box moves from frame to frame."""

from dataclasses import dataclass

from autograder.measuring.replaying.film import Film
from autograder.native_stderr import native_stderr_muted
from autograder.showing.graphviz import new_graph
from autograder.showing.replay.folding import Cut

BOX_WIDTH, BOX_HEIGHT = 156, 40
_POINTS_AN_INCH = 72
_MARGIN = 14  # room for a box's label of variables, and its outline


@dataclass(frozen=True)
class Layout:
    width: int
    height: int
    corners: dict[int, tuple[int, int]]  # by place
    paths: list[str]  # SVG
    edges: list[list[tuple[int, int]]]  # for each box: the box of an input, and the path from it


NO_PICTURE = Layout(0, 0, {}, [], [])


def lay_out(film: Film, cut: Cut) -> Layout:
    inputs = [
        sorted(
            {cut.box_of[n] for member in box.members for n in film.pieces[member].inputs if n in cut.box_of}
            - {index}
        )
        for index, box in enumerate(cut.boxes)
    ]
    links = [
        [(source, (cut.boxes[source].place, box.place)) for source in sources]
        for box, sources in zip(cut.boxes, inputs, strict=True)
    ]
    pairs = {pair: None for own in links for _, pair in own}
    if not cut.boxes:
        return NO_PICTURE
    graph = new_graph(directed=True, ranksep=0.3, nodesep=0.18)
    size = {"width": BOX_WIDTH / _POINTS_AN_INCH, "height": BOX_HEIGHT / _POINTS_AN_INCH}
    graph.node_attr.update(shape="box", label="", fixedsize=True, **size)
    graph.edge_attr.update(arrowhead="none")
    graph.add_nodes_from(sorted({box.place for box in cut.boxes}))
    graph.add_edges_from(pairs)
    with native_stderr_muted():  # the bundled Fontconfig complains
        graph.layout("dot")
    width, height = map(float, graph.graph_attr["bb"].split(",")[2:])

    def point(text: str, left: float = 0, up: float = 0) -> tuple[int, int]:
        x, y = map(float, text.split(","))
        return round(x - left) + _MARGIN, round(height - y - up) + _MARGIN

    def path(pair: tuple[int, int]) -> str:
        start, *curve = ("{} {}".format(*point(text)) for text in graph.get_edge(*pair).attr["pos"].split())
        return f"M{start}C{' '.join(curve)}"

    corners = {int(node): point(node.attr["pos"], BOX_WIDTH / 2, BOX_HEIGHT / 2) for node in graph.nodes()}
    numbers = {pair: number for number, pair in enumerate(pairs)}
    edges = [[(source, numbers[pair]) for source, pair in own] for own in links]
    return Layout(
        round(width) + 2 * _MARGIN, round(height) + 2 * _MARGIN, corners, [*map(path, pairs)], edges
    )
