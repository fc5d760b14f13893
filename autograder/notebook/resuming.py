"""Lets a learner go on from any cell of a lesson: the cells above it that this kernel missed run first.

It is an IPython extension, which `autograder start` loads into each kernel. It reads the saved notebook.
"""

import ast
import json
import os
import sys
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from IPython.utils.capture import capture_output

from autograder.course.lessons import CLOSING_CELL, INSTALL_CELL
from autograder.measuring.cells import python_of, register
from autograder.notebook.tracking import progress

# These judge, record or draw, and define nothing that a later cell needs.
_VERBS = ("ask", "check", "drill", "hint", "predict", "progress", "replay", "show")
_GENERATED = (INSTALL_CELL, CLOSING_CELL)
_GIVEN = ("setup", "case-", "guess-", "predict-", "repair-", "check-", "after-")


@dataclass(frozen=True)
class _Cell:
    id: str
    source: str
    ran_cleanly: bool

    @property
    def is_safe_to_run(self) -> bool:
        """The lesson's, or one of the learner's own that ended well the last time."""
        return self.id.startswith(_GIVEN) or (self.ran_cleanly and self.id not in _GENERATED)


class Resumer:
    def __init__(self, shell: Any, notebook: Path) -> None:
        self._shell, self._notebook = shell, notebook
        self._reached: set[str] = set()

    def before_cell(self, info: Any) -> None:
        cell_id = getattr(info, "cell_id", None)
        if cell_id is None or cell_id in self._reached or cell_id in _GENERATED:
            return
        cells = _code_cells(self._notebook)
        ids = [cell.id for cell in cells]
        if INSTALL_CELL not in ids or cell_id not in ids:  # no lesson, or a cell too new to be saved
            return
        furthest = max((index for index, known in enumerate(ids) if known in self._reached), default=-1)
        missed = cells[furthest + 1 : ids.index(cell_id)]
        try:
            self._catch_up([cell for cell in missed if cell.is_safe_to_run and _statements(cell.source)])
            self._reached.add(cell_id)
        except KeyboardInterrupt:
            print("Stopped before the earlier cells were done. Run this cell again to go on.")

    def _catch_up(self, cells: list[_Cell]) -> None:
        if cells:
            print("First running the earlier cells that this kernel has not run.")
        for cell in cells:
            self._reached.add(cell.id)
            try:
                self._run_quietly(cell)
            except Exception as error:
                first = cell.source.strip().partition("\n")[0]
                print(f"The cell that starts `{first}` raised {type(error).__name__}. Run it to see why.")

    def _run_quietly(self, cell: _Cell) -> None:
        code = compile(ast.Module(_statements(cell.source), []), register(cell.source), "exec")
        with capture_output(), warnings.catch_warnings(action="ignore"):
            exec(code, self._shell.user_ns)
        if pyplot := sys.modules.get("matplotlib.pyplot"):
            pyplot.close("all")
        if cell.id.startswith("repair-") and "train" in code.co_names:
            from autograder.notebook.owners import note_owner  # it imports torch

            note_owner(self._shell.user_ns["train"], cell.id.removeprefix("repair-"))


def load_ipython_extension(shell: Any) -> None:
    shell.push({"progress": progress}, interactive=False)
    if notebook := os.environ.get("JPY_SESSION_NAME"):
        shell.events.register(
            "pre_run_cell", Resumer(shell, Path(Path(notebook).name).absolute()).before_cell
        )


def _code_cells(notebook: Path) -> list[_Cell]:
    try:
        cells = json.loads(notebook.read_bytes())["cells"]
        return [
            _Cell(cell["id"], "".join(cell["source"]), _ran_cleanly(cell))
            for cell in cells
            if cell["cell_type"] == "code"
        ]
    except (OSError, ValueError, LookupError, TypeError):  # renamed, half saved, or no notebook
        return []


def _ran_cleanly(cell: dict[str, Any]) -> bool:
    return bool(cell["execution_count"]) and all(o["output_type"] != "error" for o in cell["outputs"])


def _statements(source: str) -> list[ast.stmt]:
    """None of a cell that is not plain Python, such as `!pip install`."""
    try:
        with warnings.catch_warnings(action="ignore"):
            body = ast.parse(python_of(source)).body
    except (SyntaxError, ValueError):
        return []
    return [statement for statement in body if not _calls_a_verb(statement)]


def _calls_a_verb(statement: ast.stmt) -> bool:
    match statement:
        case ast.Expr(ast.Call(ast.Name(name))):
            return name in _VERBS
    return False
