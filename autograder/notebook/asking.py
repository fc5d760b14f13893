"""`ask`: an unscored question about a case."""

from collections.abc import Callable

from autograder.errors import UsageError
from autograder.judging.prediction import read_choice
from autograder.measuring.interrupts import brief_interrupts
from autograder.notebook.tracking import track
from autograder.questions.base import answer_from_run
from autograder.questions.catalogue import find_question
from autograder.showing.output import emit
from autograder.showing.question import question_forms, reply_forms


def ask(case: Callable[[], object], question: str, guess: object = None) -> None:
    """Without a guess, shows the question. With one, runs `case` and replies. It is unscored."""
    if not hasattr(case, "__code__"):
        raise UsageError("ask needs the case's function itself: pass it without calling it")
    asked = find_question(question)
    choice = read_choice(guess, asked.choices)
    if choice is None:
        text, html = question_forms(asked)
    else:
        with brief_interrupts():
            truth, run = answer_from_run(asked, case)
        text, html = reply_forms(asked, choice, truth, run)
        track("practice", asked.id, choice == truth)
    emit(text, {"text/html": html})
