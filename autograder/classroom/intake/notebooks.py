"""Reads a notebook's cells, however an editor saved it."""

import codecs
import json
from dataclasses import dataclass
from typing import Any

from autograder.classroom import limits
from autograder.classroom.limits import Ungradable


@dataclass(frozen=True)
class Cell:
    kind: str
    source: str
    ids: tuple[str, ...]  # nbgrader's, Jupyter's and Colab's: whichever survived
    nbgrader: dict[str, Any]
    skipped: bool


@dataclass(frozen=True)
class Notebook:
    cells: tuple[Cell, ...]
    notes: tuple[str, ...]


def read_notebook(content: bytes) -> Notebook:
    notes: list[str] = []
    try:
        document = json.loads(_decode(content, notes), strict=False)
    except json.JSONDecodeError as error:
        raise Ungradable(f"is not valid JSON, so it is cut short or damaged (line {error.lineno})") from None
    except (ValueError, RecursionError):
        raise Ungradable("is not valid JSON") from None
    if not isinstance(document, dict) or not isinstance(document.get("cells"), list):
        raise Ungradable("is not a Jupyter notebook of format 4: it has no list of cells")
    if len(document["cells"]) > limits.NOTEBOOK_CELLS:
        raise Ungradable(f"has more cells than the limit of {limits.NOTEBOOK_CELLS}")
    cells = tuple(_cell(raw, number) for number, raw in enumerate(document["cells"], 1))
    if sum(len(cell.source) for cell in cells if cell.kind == "code") > limits.CODE_CHARACTERS:
        raise Ungradable(f"has more code than the limit of {limits.CODE_CHARACTERS:,} characters")
    if b"\r\n" in content:
        notes.append("read Windows (CRLF) line endings")
    marked = [_mapping(part, "metadata") for part in (document, *document["cells"])]
    for key, editor in (("colab", "Colab"), ("vscode", "VS Code")):
        if any(key in metadata for metadata in marked):
            notes.append(f"re-saved by {editor}")
    return Notebook(cells, tuple(notes))


def plain_text(text: str) -> str:
    """Without the lone surrogates that JSON and file names allow and UTF-8 does not."""
    return text.encode("utf-8", "replace").decode("utf-8")


def _decode(content: bytes, notes: list[str]) -> str:
    if not content.strip():
        raise Ungradable("is empty")
    if content.startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        notes.append("skipped a byte-order mark (BOM)")
    try:
        return content.decode(json.detect_encoding(content))
    except UnicodeDecodeError:
        notes.append("read as Windows-1252, since it is not UTF-8")
        return content.decode("cp1252", "replace")


def _cell(raw: Any, number: int) -> Cell:
    source = raw.get("source") if isinstance(raw, dict) else None
    if isinstance(source, list) and all(isinstance(line, str) for line in source):
        source = "".join(source)
    if not isinstance(source, str):
        raise Ungradable(f"is damaged: cell {number} has no readable source")
    metadata = _mapping(raw, "metadata")
    # Older versions of VS Code nest a cell's metadata under "custom".
    nbgrader = _mapping(metadata, "nbgrader") or _mapping(metadata, "custom", "metadata", "nbgrader")
    ids = (nbgrader.get("grade_id"), raw.get("id"), metadata.get("id"))
    tags = metadata.get("tags")
    return Cell(
        kind=raw["cell_type"] if raw.get("cell_type") in ("markdown", "raw") else "code",
        source=plain_text(source).replace("\r\n", "\n").replace("\r", "\n").removeprefix("\ufeff"),
        ids=tuple(id for id in ids if isinstance(id, str)),
        nbgrader=nbgrader,
        skipped=isinstance(tags, list) and "skip-execution" in tags,
    )


def _mapping(value: Any, *keys: str) -> dict[str, Any]:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}
