"""`predict`."""

from collections.abc import Callable

from autograder.course.lessons import case_named
from autograder.errors import CheckFailed, NotAttempted, UsageError
from autograder.judging.prediction import FORMS, Outcome, read_choice, read_guess
from autograder.measuring.cases import run_case
from autograder.measuring.interrupts import brief_interrupts
from autograder.notebook.replaying import offer_replay
from autograder.notebook.tracking import track
from autograder.questions.base import answer_from_run
from autograder.questions.catalogue import find_question
from autograder.showing.output import RESULT_MIME, emit
from autograder.showing.panels import NEUTRAL, panel
from autograder.showing.prediction import prediction_html, prediction_text
from autograder.showing.question import question_forms, reply_forms

Case = Callable[[], object]
Marked = tuple[
    str | None, str | None, tuple[str, str]
]  # the guess, the truth, and the report's text and HTML


def predict(case: Case, guess: object = None, question: str | None = None) -> None:
    """Runs `case` and shows what happened. Raises unless `guess` said so.

    A guess is "success" or "error at step N", or else one of the `question`'s words. Without one, the case is
    not run.
    """
    if not callable(case):
        raise UsageError("predict needs the case's function itself: pass it without calling it")
    name = getattr(case, "__name__", "")
    known = case_named(name)
    with brief_interrupts():
        guessed, truth, (text, html) = _choice(case, guess, question) if question else _outcome(case, guess)
        attempted = guessed is not None
        passed = attempted and guessed == truth
        result = {"kind": "prediction", "id": known.id if known else name, "passed": passed}
        result |= {"attempted": attempted, "guess": guessed, "outcome": truth}
        emit(text, {"text/html": html, RESULT_MIME: result})
        if not attempted:
            raise NotAttempted('replace "?" with your guess, run its cell, then this one')
        offer_replay(case)
        if known:
            track("prediction", known.id, passed)
    if not passed:
        raise CheckFailed("the prediction was wrong. Change your guess, run its cell, then this one.")


def _outcome(case: Case, guess: object) -> Marked:
    guessed = read_guess(guess)
    if guessed is None:
        advice = f'Not attempted. Replace "?" with {FORMS}, run that cell, then this one.'
        return None, None, (advice, panel(NEUTRAL, advice))
    run = run_case(case)
    return (
        str(guessed),
        str(Outcome(run.step)),
        (prediction_text(guessed, run), prediction_html(guessed, run)),
    )


def _choice(case: Case, guess: object, question_id: str) -> Marked:
    question = find_question(question_id)
    guessed = read_choice(guess, question.choices)
    if guessed is None:
        return None, None, question_forms(question)
    truth, run = answer_from_run(question, case)
    return guessed, truth, reply_forms(question, guessed, truth, run)
