"""Writes everything that is generated from the masters."""

import json
import os
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError
from nbformat import NotebookNode
from nbgrader.utils import compute_checksum, is_solution

from autograder.authoring.variants import answer_of, learner_notebook, solution_notebook, source_notebook
from autograder.course.lessons import CLOSING_CELL, INSTALL_CELL, notebook_path
from autograder.errors import UsageError


def masters(course: Path) -> dict[str, Path]:
    return {path.stem: path for path in sorted(course.glob("source/*/*.py")) if path.stem == path.parent.name}


def taught_outcomes(course: Path) -> dict[str, str]:
    cells = (cell for master in masters(course).values() for cell in source_notebook(master).cells)
    return {
        c.id.removeprefix("guess-"): answer_of(c).split('"')[1] for c in cells if c.id.startswith("guess-")
    }


def build(course: Path, names: list[str]) -> None:
    known = masters(course)
    if not known:
        raise UsageError(f"{course} has no source/<lesson>/<lesson>.py: run this in the course's root")
    if unknown := [name for name in names if name not in known]:
        raise UsageError(f"there is no lesson {unknown[0]!r}. Choose from: {', '.join(known)}")
    for lesson in names or known:
        _refuse_to_overwrite_work(notebook_path(course / "notebooks", lesson))
    # The learner's copies go first: a solution's run looks up its ids there, and the lesson that follows it.
    solutions = {}
    for lesson in names or known:
        source = source_notebook(known[lesson])
        learner = learner_notebook(course, lesson, source)
        _write(source, notebook_path(course / "source", lesson))
        _write(learner, notebook_path(course / "notebooks", lesson))
        solutions[lesson] = solution_notebook(source, learner)
    for lesson, solution in solutions.items():
        print(lesson, flush=True)
        _write(_executed(solution, lesson), notebook_path(course / "solutions", lesson))
    taught = course / "autograder" / "course" / "taught.json"
    taught.write_text(json.dumps(taught_outcomes(course), indent=1) + "\n", encoding="utf-8")


def _write(notebook: NotebookNode, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    nbformat.write(notebook, path)


def _refuse_to_overwrite_work(path: Path) -> None:
    if not path.exists():
        return
    for cell in nbformat.read(path, as_version=4).cells:
        edited = is_solution(cell) and compute_checksum(cell) != cell.metadata.nbgrader.get("checksum")
        added = "nbgrader" not in cell.metadata and not cell.get("id", "").startswith(
            ("after-", INSTALL_CELL, CLOSING_CELL)
        )
        if edited or added or cell.get("execution_count"):
            raise UsageError(f"{path} holds someone's work. Move it out of notebooks/, then run this again")


def _executed(notebook: NotebookNode, lesson: str) -> NotebookNode:
    metadata = notebook.metadata.copy()
    environment = os.environ | {"AUTOGRADER_DEVICE": "cpu", "AUTOGRADER_PROGRESS": "off"}
    try:
        NotebookClient(notebook, record_timing=False, coalesce_streams=True).execute(env=environment)
    except CellExecutionError as error:
        raise UsageError(f"the solution of {lesson} fails:\n{error}") from None
    notebook.metadata = nbformat.from_dict(metadata)
    return notebook
