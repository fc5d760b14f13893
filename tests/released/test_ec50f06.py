"""What users stored with release ec50f06 opens whole, and scores the same. That release made these files."""

import json
import shutil
import tarfile
from pathlib import Path

import pytest

from autograder.classroom.intake.uploads import Upload
from autograder.classroom.lesson import load_lesson
from autograder.classroom.recovery.copies import choose_copies
from autograder.cli import main
from autograder.course import store
from tests.classroom.grading import CHECKOUT, grade
from tests.classroom.notebooks import Notebook

STORED = Path(__file__).with_name("ec50f06")
SCORES = json.loads((STORED / "scores.json").read_text())  # by lesson and student
GRADED = "03-the-second-model"


def unpacked(name, folder):
    with tarfile.open(STORED / name) as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture(scope="module")
def notebooks(tmp_path_factory):
    """Two students' answers to every lesson, each with and without metadata."""
    return unpacked("notebooks.tar.xz", tmp_path_factory.mktemp("class"))


@pytest.mark.parametrize("name", SCORES)
def test_every_answer_is_found_and_the_points_are_the_same(notebooks, name):
    lesson = load_lesson(CHECKOUT, name)
    assert lesson.max_score == SCORES[name]["full"]
    for student in SCORES[name]:
        path = Path(name, f"{name}.ipynb")
        written = Notebook.read(notebooks / student.removesuffix("-stripped") / path)
        upload = Upload(notebooks=[(path.name, (notebooks / student / path).read_bytes())])
        (copy,) = choose_copies(lesson, upload).copies
        found = {question: versions[0].cell.source for question, versions in copy.reading.answers.items()}
        assert found == {question.id: written.source(question.id) for question in lesson.questions}


@pytest.mark.thorough
@pytest.mark.parametrize("name", SCORES)
def test_every_notebook_scores_the_same(notebooks, name, tmp_path):
    scores = grade(name, CHECKOUT, notebooks, tmp_path).scores
    assert {student: float(score) for student, score in scores.items()} == SCORES[name]


def test_a_grading_folder_is_regraded_to_the_same_scores_and_keeps_its_manual_one(notebooks, tmp_path):
    run = grade(GRADED, CHECKOUT, notebooks, unpacked("grades-03.tar.xz", tmp_path), "--device", "cuda:1")
    assert run.status == 0 and "(4 looked at" in run.printed and "Grading on the CPU" in run.printed
    assert {student: float(score) for student, score in run.scores.items()} == SCORES[GRADED] | {"part": 12.5}
    assert "thaw the judge afterwards" in run.feedback("part") and run.rows["full"]["note"] == ""


def test_progress_opens_whole(tmp_path):
    shutil.copy(STORED / "progress.json", tmp_path / store.FILE_NAME)
    assert main(["progress", str(tmp_path), "--json", str(tmp_path / "out.json")]) == 0
    rows = json.loads((tmp_path / "out.json").read_text())
    shown = {f"{row['kind']}:{row['id']}": row["state"] for row in rows if row["state"] != "untouched"}
    assert shown == json.loads((STORED / "progress.json").read_text())["results"]
