"""The HTML frame around a report. Text keeps the page's own colour, so it suits light and dark themes."""

import re
from html import escape

GOOD, BAD, WARNING, NEUTRAL = "46,160,67", "229,83,75", "217,130,43", "128,138,152"
_FRAME = "padding:.6em .9em;margin:3px 0;max-width:62em"
_CODE = "background:rgba(128,128,128,.16);color:inherit;padding:1px 4px;white-space:pre-wrap"


def code(text: str) -> str:
    return f'<code style="{_CODE}">{escape(text)}</code>' if text else ""


def prose(text: str) -> str:
    """Escapes the text, and sets what stands between backticks as code."""
    pieces = re.split("`([^`]*)`", text)
    return "".join(code(piece) if position % 2 else escape(piece) for position, piece in enumerate(pieces))


def paragraph(text: str) -> str:
    return f'<div style="margin-top:.4em">{prose(text)}</div>' if text else ""


def link(text: str, address: str | None) -> str:
    return f'<a href="{escape(address)}">{escape(text)}</a>' if address else escape(text)


def preformatted(text: str) -> str:
    style = "margin:.5em 0 0;padding:0;background:none;white-space:pre-wrap;max-height:22em;overflow:auto"
    return f'<pre style="{style}">{escape(text.rstrip())}</pre>' if text.strip() else ""


def table(rows: list[list[str]], wrapping: int = -1) -> str:
    """The cells are HTML. Only one column wraps."""

    def cells(row: list[str]) -> str:
        style = "text-align:left;vertical-align:top;padding:.15em .9em .15em 0;border:none;max-width:none"
        spaces = ["normal" if column == wrapping % len(row) else "nowrap" for column in range(len(row))]
        return "".join(
            f'<td style="{style};white-space:{space}">{html}</td>'
            for html, space in zip(row, spaces, strict=True)
        )

    body = "".join(f'<tr style="background:none">{cells(row)}</tr>' for row in rows)
    return f'<table style="margin:.4em 0 0;table-layout:auto;font-size:inherit;color:inherit">{body}</table>'


def panel(colour: str, heading: str, body: str = "") -> str:
    style = f"border-left:4px solid rgb({colour});background:rgba({colour},.1);{_FRAME}"
    # Without these classes MathJax would typeset whatever stands between two dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore" style="{style}"><b>{prose(heading)}</b>{body}</div>'
