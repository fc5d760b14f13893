from contextlib import suppress

import pytest

from autograder import check, explain, hint, predict
from autograder.course.lessons import lessons, starter_of
from autograder.errors import CheckFailed, NotAttempted, UsageError
from autograder.exercises.base import Check
from autograder.exercises.catalogue import EXERCISES
from autograder.judging.prediction import Outcome, read_guess
from autograder.notebook import checking
from autograder.showing.report import report_html
from autograder.tasks.base import Task
from autograder.tasks.catalogue import TASKS
from tests.masters import answer, edit, lesson_names, load, run_cell, starter
from tests.repairs.judge import verdict_of

EXERCISE = "teacher-outside-loop"


@pytest.fixture(scope="module")
def case():
    return lesson_names("02-what-backward-frees")["case_2_2"]


@pytest.mark.parametrize("guess", ["?", "", None, ...])
def test_nothing_is_run_or_revealed_before_a_guess(guess):
    with pytest.raises(NotAttempted):
        predict(lambda: pytest.fail("the case ran"), guess)


@pytest.mark.parametrize(
    "guess", ["error at step 1", " Error at Step 1.", "error 1", "error, step 1", ("error", 1)]
)
def test_a_guess_may_be_spelled_freely(guess):
    assert read_guess(guess) == Outcome(1)


@pytest.mark.parametrize(
    "guess", ["error", "error at step N", "error at step -1", "no error", "success or error", True]
)
def test_an_unclear_guess_is_refused_and_reveals_nothing(case, guess, capsys):
    with pytest.raises(UsageError):
        predict(case, guess)
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize("guess", ["success", "error at step 0"])
def test_a_wrong_guess_shows_the_truth_and_raises(case, guess, capsys):
    with pytest.raises(CheckFailed):
        predict(case, guess)
    assert "It ended in error at step 1" in capsys.readouterr().out


def test_a_broken_set_up_is_no_outcome():
    with pytest.raises(NameError):
        predict(lambda: missing, "error at step 0")  # noqa: F821


def test_the_starter_is_not_attempted_and_is_diagnosed(capsys):
    with pytest.raises(NotAttempted, match="Edit `train`.*hint"):
        check(EXERCISE, load(EXERCISE, starter(EXERCISE) + "  # a comment changes nothing"))
    report = capsys.readouterr().out
    assert "not attempted" in report and "extra = teacher(inputs)" in report
    assert "no_grad" not in report and "detach" not in report


def test_a_wrong_repair_raises_one_line_after_its_report(capsys):
    with pytest.raises(CheckFailed) as raised:
        check(EXERCISE, load(EXERCISE, edit(answer(EXERCISE), "optimizer.zero_grad()", "")))
    (line,) = raised.value._render_traceback_()
    assert line.startswith(f"CheckFailed: {EXERCISE} fails on: gradients. Edit `train`, run its cell")
    assert line.endswith(f'run `hint("{EXERCISE}")`.')
    report = capsys.readouterr().out
    for words in ("At step 1, student.0.weight.grad", "expected", "measured", "never cleared", "Peak CPU"):
        assert words in report
    assert "CUDA" not in report


def test_the_learners_text_stays_text_in_html():
    source = edit(answer(EXERCISE), "optimizer.step()", "print('<script>'); raise ValueError('<img>')")
    html = report_html(verdict_of(EXERCISE, source))
    assert "&lt;script&gt;" in html and "<script" not in html and "<img" not in html


def test_hints_come_one_at_a_time(capsys):
    shown = []
    for _ in range(4):
        hint("micro-batches")
        shown.append(len(capsys.readouterr().out.splitlines()) - 1)
    assert shown == [1, 2, 3, 3]


def test_run_all_spends_no_hint_on_a_solved_task(capsys):
    exercise = "second-loss"
    check(exercise, load(exercise, answer(exercise)))
    hint(exercise)
    assert "Hint 1" not in capsys.readouterr().out
    with pytest.raises(CheckFailed):
        check(exercise, load(exercise, starter(exercise)))
    hint(exercise)
    assert "Hint 1 of" in capsys.readouterr().out


def test_run_all_spends_no_hint_on_untouched_practice(monkeypatch, capsys):
    class Unscored(Task):
        id, name, hints, is_practice = "unscored", "double", ("first", "second"), True

        def checks(self, answer, seed):
            yield Check("doubles", answer(1) == 2, "")

    monkeypatch.setattr(checking, "find_task", lambda _: Unscored)
    monkeypatch.setattr(checking, "is_starter", lambda *_: True)
    for _ in range(2):
        check("unscored", abs)
        assert capsys.readouterr().out.endswith('run `hint("unscored")`.\n')
        hint("unscored")
        assert "first" not in capsys.readouterr().out
    hint("unscored")
    assert "Hint 1 of 2" in capsys.readouterr().out


@pytest.mark.parametrize("exercise", EXERCISES)
def test_no_hint_holds_a_line_of_the_answer(exercise):
    new_lines = {line.strip() for line in answer(exercise).splitlines()} - {
        line.strip() for line in starter(exercise).splitlines()
    }
    hints = EXERCISES[exercise].hints
    assert len(hints) >= 3 and not [line for line in new_lines - {""} if line in " ".join(hints)]


def test_a_cut_that_the_exercise_asks_for_is_not_blamed(capsys):
    frozen = "ppo-frozen-features"
    source = edit(starter(frozen), "value(features)", "value(model.encode(observations).detach())")
    with pytest.raises(CheckFailed, match="encoder runs"):
        check(frozen, load(frozen, source))
    assert "graph is cut" not in capsys.readouterr().out


def test_a_spent_target_is_not_blamed_on_create_graph(capsys):
    with pytest.raises(NotAttempted):
        check("force-targets", load("force-targets", starter("force-targets")))
    assert "`energy` goes into the loss with its graph" in capsys.readouterr().out


def test_a_check_inside_explain_is_not_traced(capsys):
    with explain() as explanation, pytest.raises(NotAttempted):
        check(EXERCISE, load(EXERCISE, starter(EXERCISE)))
    assert explanation.findings == [] and "extra = teacher(inputs)" in capsys.readouterr().out


@pytest.mark.parametrize("task", ["saliency-maps", "unit-length"])
def test_an_untouched_task_is_not_attempted(task, capsys):
    lesson = next(x for x in lessons() if task in {repair.id for repair in (*x.repairs, *x.practice_tasks)})
    with suppress(NotAttempted):
        check(task, run_cell(starter_of(task), lesson_names(lesson.id))[TASKS[task].name])
    assert "not attempted" in capsys.readouterr().out
