"""`predict`."""

from collections.abc import Callable

from autograder.course.lessons import case_named
from autograder.errors import CheckFailed, NotAttempted, UsageError
from autograder.judging.prediction import FORMS, Outcome, read_guess
from autograder.measuring.cases import run_case
from autograder.measuring.interrupts import brief_interrupts
from autograder.notebook.tracking import track
from autograder.showing.output import RESULT_MIME, emit
from autograder.showing.panels import NEUTRAL, panel
from autograder.showing.prediction import prediction_html, prediction_text


def predict(case: Callable[[], object], guess: object = None) -> None:
    """Runs `case` and shows what happened. Raises unless `guess` said so.

    A guess is "success" or "error at step N". Without one, the case is not run.
    """
    if not callable(case):
        raise UsageError("predict needs the case's function itself: pass it without calling it")
    name = getattr(case, "__name__", "")
    known = case_named(name)
    result = {"kind": "prediction", "id": known.id if known else name, "passed": False, "attempted": False}
    guessed = read_guess(guess)
    if guessed is None:
        advice = f'Not attempted. Replace "?" with {FORMS}, run that cell, then this one.'
        emit(
            advice,
            {"text/html": panel(NEUTRAL, advice), RESULT_MIME: result | {"guess": None, "outcome": None}},
        )
        raise NotAttempted("make your prediction first")
    with brief_interrupts():
        run = run_case(case)
    truth = Outcome(run.step)
    result |= {"passed": guessed == truth, "attempted": True, "guess": str(guessed), "outcome": str(truth)}
    emit(prediction_text(guessed, run), {"text/html": prediction_html(guessed, run), RESULT_MIME: result})
    if known:
        track("prediction", known.id, guessed == truth)
    if guessed != truth:
        raise CheckFailed("the prediction was wrong")
