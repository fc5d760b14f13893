"""The committed notebooks: up to date, well formed, and free of answers."""

import json
import re
import shutil
from pathlib import Path

import nbformat
import pytest

from autograder.authoring.build import build, taught_outcomes
from autograder.authoring.variants import learner_notebook, solution_notebook
from autograder.course.lessons import TAUGHT, lessons
from autograder.errors import UsageError
from autograder.exercises.catalogue import EXERCISES
from autograder.tasks.catalogue import TASKS
from tests.masters import LESSONS, ROOT, answer, master, notebook_path, starter

every_lesson = pytest.mark.parametrize("lesson", LESSONS)
STALE = "out of date: run `make notebooks`"


def read(folder, lesson):
    return nbformat.read(notebook_path(folder, lesson), as_version=4)


@every_lesson
def test_the_notebooks_are_up_to_date(lesson):
    learner = learner_notebook(ROOT, lesson, master(lesson))
    assert read("source", lesson) == master(lesson), STALE
    assert read("notebooks", lesson) == learner, STALE
    stored, wanted = read("solutions", lesson), solution_notebook(master(lesson), learner)
    assert [(c.id, c.source, c.metadata) for c in stored.cells] == [
        (c.id, c.source, c.metadata) for c in wanted.cells
    ], STALE


@every_lesson
def test_a_lesson_closes_with_its_tally(lesson):
    assert master(lesson).cells[-1].source.endswith(f'progress(lesson="{lesson}")')
    (output,) = read("solutions", lesson).cells[-1].outputs
    assert ": finished." in output.data["text/plain"], STALE


def test_the_taught_outcomes_are_up_to_date():
    assert json.loads(TAUGHT.read_text()) == taught_outcomes(ROOT), STALE


def test_released_cell_ids_stay_where_they_are():
    released = Path(__file__).with_name("released_cells.txt").read_text().split()
    present = {f"{lesson}/{cell.id}" for lesson in LESSONS for cell in master(lesson).cells}
    assert released and set(released) <= present


def test_each_exercise_and_each_case_appears_once():
    scored = [task.id for task in TASKS.values() if not task.is_practice]
    assert sorted(repair.id for lesson in lessons() for repair in lesson.repairs) == sorted(
        [*EXERCISES, *scored]
    )
    cases = [case for lesson in lessons() for case in lesson.cases]
    assert len({case.id for case in cases}) == len({case.function for case in cases}) == len(cases)


@every_lesson
def test_most_points_go_to_repairs_in_a_new_setting(lesson):
    cells = {cell.id: cell.metadata for cell in master(lesson).cells}
    points = {
        name: data.nbgrader.points for name, data in cells.items() if data.get("nbgrader", {}).get("grade")
    }
    new = [
        name.replace("repair-", "check-", 1)
        for name, data in cells.items()
        if "new-setting" in data.get("tags", [])
    ]
    assert sum(points[name] for name in new) > sum(points.values()) / 2


@every_lesson
def test_the_learners_copy_holds_starters_and_no_answers(lesson):
    assert [path.name for path in notebook_path("notebooks", lesson).parent.glob("[!.]*")] == [
        f"{lesson}.ipynb"
    ]
    cells = {cell.id: cell for cell in read("notebooks", lesson).cells}
    text = "\n".join(cell.source for cell in cells.values())
    assert not re.search(r"BEGIN SOLUTION|HIDDEN TESTS|brief=|guess_\w+ = \"(success|error)", text)
    assert not any(cell.get("outputs") for cell in cells.values())
    for name, cell in cells.items():
        if name.startswith("repair-"):
            exercise = name.removeprefix("repair-")
            assert cell.source == starter(exercise) and answer(exercise) not in text


@every_lesson
def test_stored_outputs_have_pictures_and_no_noise(lesson):
    outputs = [output for cell in read("solutions", lesson).cells for output in cell.get("outputs", [])]
    assert {"image/png", "image/svg+xml"} <= {kind for output in outputs for kind in output.get("data", ())}
    assert not [o for o in outputs if o.output_type == "error" or o.get("name") == "stderr"]
    assert not re.search(r"ipykernel_\d|site-packages|/tmp/", json.dumps(outputs))


def test_regenerating_never_overwrites_a_learners_work(tmp_path):
    lesson = LESSONS[0]
    for folder in ("source", "notebooks"):
        shutil.copytree(ROOT / folder / lesson, tmp_path / folder / lesson)
    path = tmp_path / "notebooks" / lesson / f"{lesson}.ipynb"
    worked = path.read_text().replace('= \\"?\\"', '= \\"success\\"', 1)
    path.write_text(worked)
    with pytest.raises(UsageError, match="someone's work"):
        build(tmp_path, [])
    assert path.read_text() == worked
