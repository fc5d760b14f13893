"""A replay as text, as HTML that needs no kernel or network, and as a whole page."""

import json
import re
from functools import cache
from html import escape
from pathlib import Path

from autograder.errors import Unsupported
from autograder.measuring.replaying.film import Film
from autograder.showing.replay.folding import fold
from autograder.showing.replay.layout import BOX_HEIGHT, BOX_WIDTH, NO_PICTURE, Layout, lay_out
from autograder.showing.replay.script import Scene, scenes_of
from autograder.units import format_bytes

_LONGEST_LISTING = 80  # of a longer file, only the lines that ran and their neighbours are shown
_OFFER = "<b>Replay it</b>, line by line"
_PAGE = """\
<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>{title}</title>
<style>body {{ font: 16px/1.4 system-ui, sans-serif; margin: 1em; --replay-height: 66vh }}</style>
<body>
{player}
<script>document.querySelector(".bt-replay input")?.focus()</script>
</html>
"""


class Replay:
    def __init__(self, film: Film) -> None:
        self._film, self._cut = film, fold(film)
        self._scenes = scenes_of(film, self._cut)
        self.heading = f"Replay of {film.title}"
        self.notes = [f"It ended with {film.failure}"] if film.failure else []
        self.notes += [*film.notes, *self._cut.notes]
        if not film.pieces:
            self.notes.append("No tensor here requires grad, so there is no graph to show.")

    def text(self) -> str:
        lines = [
            f"{number:>4}. {scene.sentence} Saved: {format_bytes(scene.frame[-1].saved_bytes)}."
            for number, scene in enumerate(self._scenes, 1)
        ]
        return "\n".join([self.heading, *lines, *self.notes])

    def html(self, folded: bool = False) -> str:
        """Where scripts may not run, as in a notebook that is not trusted, the list of sentences remains."""
        items = "".join(f"<li>{_with_code(scene.sentence)}</li>" for scene in self._scenes)
        try:
            layout, remarks = lay_out(self._film, self._cut), self.notes
        except Unsupported as error:
            layout, remarks = NO_PICTURE, [*self.notes, str(error)]
        notes = "".join(f"<div>{escape(note)}</div>" for note in remarks)
        data = json.dumps(self._data(layout), separators=(",", ":")).replace("<", "\\u003c")
        body = (
            f'<div class="bt-replay tex2jax_ignore mathjax_ignore"><div class="bt-notes">{notes}</div>'
            f"<details><summary>As text</summary><ol>{items}</ol></details>"
            f'<script type="application/json">{data}</script></div>'
            f"<style>{_asset('player.css')}</style><script>{_asset('player.js')}</script>"
        )
        if folded:
            return f'<details><summary style="cursor:pointer">{_OFFER}</summary>{body}</details>'
        return f"<div><b>{escape(self.heading)}</b>{body}</div>"

    def page(self) -> str:
        return _PAGE.format(title=escape(self.heading), player=self.html())

    def _data(self, layout: Layout) -> dict[str, object]:
        files = list(dict.fromkeys(scene.frame[-1].file for scene in self._scenes))
        return {
            "size": [layout.width, layout.height, BOX_WIDTH, BOX_HEIGHT],
            "paths": layout.paths,
            "boxes": [
                [*layout.corners[box.place], edges]
                for box, edges in zip(self._cut.boxes, layout.edges, strict=False)
            ],
            "listings": [self._listing(file) for file in files],
            "frames": [_frame(scene, files) for scene in self._scenes],
        }

    def _listing(self, file: str) -> list[tuple[int, str]]:
        lines = list(enumerate((line.rstrip() for line in self._film.sources[file]), 1))
        if len(lines) > _LONGEST_LISTING:
            ran = {scene.frame[-1].line for scene in self._scenes if scene.frame[-1].file == file}
            lines = [
                (number, text) for number, text in lines if not ran.isdisjoint(range(number - 3, number + 3))
            ]
        return lines


def _frame(scene: Scene, files: list[str]) -> list[object]:
    """In the order in which the player unpacks it."""
    last = scene.frame[-1]
    return [
        files.index(last.file),
        last.line,
        last.saved_bytes,
        scene.looks,
        scene.active,
        int(scene.failed),
        scene.cause,
    ]


def _with_code(text: str) -> str:
    return re.sub("`([^`]*)`", r"<code>\1</code>", escape(text, quote=False))


@cache
def _asset(name: str) -> str:
    """Without indentation and comments: a lesson stores a dozen copies."""
    lines = (line.strip() for line in Path(__file__).with_name(name).read_text("utf-8").splitlines())
    return "\n".join(line for line in lines if line and not line.startswith(("//", "/*")))
