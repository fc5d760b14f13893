"""Grading with nbgrader's own commands, in a scratch copy of the course."""

import shutil
import subprocess

import nbformat
from nbgrader.api import Gradebook

from tests.masters import LESSONS, ROOT

_ONE_OF_EACH_KIND = ["03-the-second-model", "12-build-the-engine"]  # loops and outcomes; tasks and questions


def lessons_to_grade(request):
    """Stock nbgrader needs about ten seconds a notebook, so only --thorough gives it every lesson."""
    return LESSONS if request.config.getoption("--thorough") else _ONE_OF_EACH_KIND


def nbgrader(course, *arguments):
    result = subprocess.run(["nbgrader", *arguments], cwd=course, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def autograde(course, submissions):
    """`submissions` maps (student, lesson) to a notebook. Returns (score, max_score) under the same keys."""
    shutil.copy(ROOT / "nbgrader_config.py", course)
    for lesson in {lesson for _, lesson in submissions}:
        shutil.copytree(ROOT / "source" / lesson, course / "source" / lesson)
    for (student, lesson), notebook in submissions.items():
        folder = course / "submitted" / student / lesson
        folder.mkdir(parents=True)
        nbformat.write(notebook, folder / f"{lesson}.ipynb")
    nbgrader(course, "generate_assignment", "*")
    nbgrader(course, "autograde", "*")
    with Gradebook(f"sqlite:///{course / 'gradebook.db'}", "backward-twice") as gradebook:
        graded = {key: gradebook.find_submission(key[1], key[0]) for key in submissions}
        return {key: (submission.score, submission.max_score) for key, submission in graded.items()}
