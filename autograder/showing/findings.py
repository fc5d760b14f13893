"""Findings as text and as HTML."""

import re
import textwrap
from collections.abc import Sequence
from html import escape

from autograder.diagnosing.findings import Finding, Related
from autograder.measuring.places import Place
from autograder.measuring.tracing.facts import Trace

NOTHING_FOUND = "No autograd fault found."
_WIDTH = 100
_FIRST_CLAUSE = re.compile(r" \(or |: \[|\.(?: |$)|\n")
# No background and no text colour of its own, so that it follows the page's theme.
_CARD = "border-left:4px solid #d9822b;padding:2px 12px;margin:8px 0;max-width:56em;line-height:1.45"
_CODE = (
    "background:rgba(128,128,128,.16);color:inherit;padding:1px 4px;border-radius:3px;white-space:pre-wrap"
)
_CELL = "text-align:left;vertical-align:top;padding:1px 14px 1px 0"


def findings_text(findings: Sequence[Finding], *, with_fix: bool = True) -> str:
    return "\n\n".join(_text(finding, with_fix) for finding in findings) or NOTHING_FOUND


def findings_html(findings: Sequence[Finding], *, with_fix: bool = True) -> str:
    return "".join(_html(finding, with_fix) for finding in findings) or f"<p>{NOTHING_FOUND}</p>"


def remarks(trace: Trace, ending: BaseException | None) -> list[str]:
    """What to know about the run itself, before its findings."""
    notes = []
    if trace.explains_exception:
        notes.append(f"The run ended with {type(ending).__name__}: {_FIRST_CLAUSE.split(str(ending))[0]}.")
    elif isinstance(ending, Exception):
        notes.append(f"The run ended with {type(ending).__name__}, which is not explained here.")
    elif trace.cut_short:
        notes.append("The run was cut short, so this covers only the part that ran.")
    return notes + [f"Part of the run could not be followed ({lapse})." for lapse in trace.lapses]


def notes_html(notes: Sequence[str]) -> str:
    return "".join(f"<p>{escape(note)}</p>" for note in notes)


def _where(place: Place) -> str:
    if not place.line:
        return "outside your own code"
    return f"{place}, in {place.function}" if place.function else str(place)


def _text(finding: Finding, with_fix: bool) -> str:
    lines = [f"{finding.title} ({_where(finding.place)})"]
    lines += [f"    {finding.source}"] if finding.source else []
    lines += _paragraph(finding.message)
    for other in finding.related:
        source = f": {other.place.source}" if other.place.source else ""
        lines.append(f"  - {_where(other.place)} {other.note}{source}")
    if with_fix:
        lines += [*_paragraph(f"Repair: {finding.fix}"), f"  Lesson: {finding.lesson}"]
    return "\n".join(lines)


def _paragraph(text: str) -> list[str]:
    return textwrap.wrap(text, _WIDTH, initial_indent="  ", subsequent_indent="  ", break_on_hyphens=False)


def _html(finding: Finding, with_fix: bool) -> str:
    rows = "".join(map(_row, finding.related))
    parts = [
        f"<b>{escape(finding.title)}</b>",
        f"{escape(_where(finding.place))}: {_code(finding.source)}",
        prose_html(finding.message),
    ]
    if rows:
        parts.append(f'<table style="margin:0;font-size:inherit;table-layout:auto">{rows}</table>')
    if with_fix:
        parts += [f"<b>Repair.</b> {prose_html(finding.fix)}", f"Lesson: {_code(finding.lesson)}"]
    body = "".join(f'<div style="margin:5px 0">{part}</div>' for part in parts)
    return f'<div class="tex2jax_ignore mathjax_ignore" style="{_CARD}">{body}</div>'


def _row(other: Related) -> str:
    cells = (escape(_where(other.place)), _code(other.place.source), prose_html(other.note))
    return (
        '<tr style="background:none">'
        + "".join(f'<td style="{_CELL}">{cell}</td>' for cell in cells)
        + "</tr>"
    )


def _code(text: str) -> str:
    return f'<code style="{_CODE}">{escape(text)}</code>' if text else ""


def prose_html(text: str) -> str:
    pieces = re.split("`([^`]*)`", text)
    return "".join(_code(piece) if position % 2 else escape(piece) for position, piece in enumerate(pieces))
