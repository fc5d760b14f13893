"""The HTML frame around a report. Text keeps the page's own colour, so it suits light and dark themes."""

import re
from html import escape

GOOD, BAD, NEUTRAL = "46,160,67", "229,83,75", "128,138,152"


def prose(text: str) -> str:
    """Escapes the text, and sets what stands between backticks as code."""
    return re.sub(r"`([^`]+)`", r"<code>\1</code>", escape(text))


def preformatted(text: str) -> str:
    style = "margin:.5em 0 0;padding:0;background:none;white-space:pre-wrap;max-height:22em;overflow:auto"
    return f'<pre style="{style}">{escape(text.rstrip())}</pre>' if text.strip() else ""


def table(rows: list[list[str]]) -> str:
    """The cells are HTML. The last column takes the spare width."""
    cell = "text-align:left;vertical-align:top;padding:.15em .9em .15em 0;border:none"
    body = "".join(
        '<tr style="background:none">'
        + "".join(f'<td style="{cell};white-space:nowrap">{html}</td>' for html in row[:-1])
        + f'<td style="{cell};max-width:none;white-space:normal">{row[-1]}</td></tr>'
        for row in rows
    )
    return f'<table style="margin:.4em 0 0;table-layout:auto;font-size:inherit;color:inherit">{body}</table>'


def panel(colour: str, heading: str, body: str = "") -> str:
    style = (
        f"border-left:4px solid rgb({colour});background:rgba({colour},.1);padding:.6em .9em;max-width:62em"
    )
    # Without these classes MathJax would typeset whatever stands between two dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore" style="{style}"><b>{prose(heading)}</b>{body}</div>'
