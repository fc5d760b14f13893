import nbformat
import pytest

from tests.course.stock import autograde, lessons_to_grade
from tests.masters import answer, edit, notebook_path

LESSON = "03-the-second-model"


def untouched(lesson):
    return nbformat.read(notebook_path("notebooks", lesson), 4)


def answered(sources):
    notebook = untouched(LESSON)
    for cell in notebook.cells:
        cell.source = sources.get(cell.id, cell.source)
    return notebook


@pytest.fixture(scope="module")
def scores(tmp_path_factory, request):
    noisy = edit(answer("teacher-outside-loop"), "loss.backward()", "loss.backward(); float(loss)")
    half = {
        "guess-teacher-in-loop": 'guess_3_1 = "success"',
        "guess-teacher-before-loop": 'guess_3_2 = "error at step 0"',
        "repair-teacher-outside-loop": noisy,
        "repair-borrowed-judge": edit(answer("borrowed-judge"), "range(epochs)", "range(20)"),
    }
    submissions = {("untouched", lesson): untouched(lesson) for lesson in lessons_to_grade(request)}
    return autograde(tmp_path_factory.mktemp("course"), submissions | {("half", LESSON): answered(half)})


def test_an_untouched_notebook_scores_zero(scores):
    assert {score for (student, _), (score, _) in scores.items() if student == "untouched"} == {0}


def test_a_half_done_notebook_gets_the_points_of_what_is_right(scores):
    # One guess, and the repair that warns. The repair that fits only the visible test gets nothing.
    assert scores["half", LESSON] == (1 + 5, 28)
