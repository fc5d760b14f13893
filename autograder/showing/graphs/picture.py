"""A graph as SVG. Every label sits on its own pale fill, so it reads on a light page and on a dark one."""

import re
from base64 import b64encode
from dataclasses import dataclass
from html import escape
from typing import Any

from autograder.native_stderr import native_stderr_muted
from autograder.showing.graphs.boxes import Box
from autograder.showing.graphviz import new_graph

_INK = "#1b1b1b"
_LINE = "#8a8a8a"
_FONT = "Helvetica,Arial,sans-serif"
# A wide picture shrinks until its smallest labels are 10 pixels high. From there on it scrolls.
_PIXELS_A_POINT, _SMALLEST_SCALE = 4 / 3, 0.85
_NOT_IN_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class _Look:
    fill: str
    outline: str
    style: str
    meaning: str
    width: float = 1.0
    shape: str = "box"


# The state is also written in each box, and the outlines differ: colour is never the only sign.
_LOOKS = {
    "live": _Look("#cdeed9", "#2e9e5b", "filled", "holds what backward needs", 2),
    "freed": _Look("#fbd9d5", "#e0564a", "filled,dashed", "a backward through it raises", 2),
    "modified in place": _Look("#ffe9a8", "#d08b00", "filled,diagonals", "what it saved has changed", 2),
    "saves nothing": _Look("#f0f0f0", _LINE, "filled", "has nothing to free"),
    "leaf": _Look("#d6e7fb", "#4a8fdc", "filled,rounded", "gradients end here, in .grad"),
    "folded": _Look("#f0f0f0", _LINE, "filled", "several operations in one box", shape="box3d"),
    "tensor": _Look("#ffffff", _LINE, "filled,rounded", "", 2),
}


def graph_svg(boxes: list[Box]) -> str:
    picture = new_graph(directed=True, name="autograd", bgcolor="transparent", ranksep=0.22, nodesep=0.25)
    picture.graph_attr.update(label=_legend(boxes), fontname=_FONT, fontsize=9, fontcolor=_INK)
    picture.node_attr.update(fontname=_FONT, fontsize=10, fontcolor=_INK, margin="0.14,0.04", height=0.28)
    picture.edge_attr.update(color=_LINE, arrowsize=0.6, penwidth=1.2)
    for number, box in enumerate(boxes):
        look = _LOOKS[box.kind]
        outline = {"color": look.outline, "penwidth": look.width, "shape": look.shape}
        picture.add_node(number, label=_label(box), fillcolor=look.fill, style=look.style, **outline)
    picture.add_edges_from((source, number) for number, box in enumerate(boxes) for source in box.inputs)
    return render(picture)


def render(picture: Any) -> str:
    with native_stderr_muted():  # the bundled Fontconfig complains
        svg: str = picture.draw(format="svg", prog="dot").decode()
    return re.sub(r"<!--.*?-->\n", "", svg[svg.index("<svg") :], flags=re.DOTALL)


def figure_html(svg: str, text: str) -> str:
    """An image, since an untrusted notebook drops inline SVG; and the words, for screen readers."""
    source = "data:image/svg+xml;base64," + b64encode(svg.encode()).decode()
    points = re.search(r'<svg width="([\d.]+)pt"', svg)
    narrowest = round(float(points[1]) * _PIXELS_A_POINT * _SMALLEST_SCALE) if points else 0
    return (
        '<div tabindex="0" style="overflow-x:auto">'
        f'<img src="{source}" alt="{escape(text.splitlines()[0])}" '
        f'style="max-width:100%;min-width:{narrowest}px"></div>'
        f"<details><summary>As text</summary><pre>{escape(text)}</pre></details>"
    )


def _label(box: Box) -> str:
    state = "" if box.kind in ("tensor", "leaf") else f"&#160;&#160;&#160;<i>{box.kind}</i>"
    rows = [f"<b>{_literal(box.title)}</b>{state}"]
    rows += [f'<font point-size="9">{_literal(detail)}</font>' for detail in box.details]
    cells = "".join(f"<tr><td>{row}</td></tr>" for row in rows)
    return f'<<table border="0" cellspacing="0" cellpadding="1">{cells}</table>>'


def _literal(text: str) -> str:
    # Graphviz expands \N and its kin even in HTML labels, and refuses an empty element.
    return escape(_NOT_IN_XML.sub(" ", text)).replace("\\", "\\\\").replace("&#x27;", "'") or " "


def _legend(boxes: list[Box]) -> str:
    present = {box.kind for box in boxes}
    rows = "".join(
        f'<tr><td bgcolor="{look.fill}" align="left"><i>{kind}</i></td>'
        f'<td bgcolor="{look.fill}" align="left">{look.meaning}</td></tr>'
        for kind, look in _LOOKS.items()
        if kind in present and look.meaning
    )
    gap = '<tr><td colspan="2" height="8"></td></tr>'
    return f'<<table border="0" cellspacing="0" cellpadding="3">{gap}{rows}</table>>'
