"""What a case did, beside what the learner guessed."""

from autograder.judging.prediction import Outcome
from autograder.measuring.cases import CaseRun
from autograder.showing.panels import BAD, GOOD, panel, preformatted, prose


def prediction_text(guess: Outcome, run: CaseRun) -> str:
    return "\n".join(filter(None, [_heading(guess, run), run.printed.rstrip(), error_text(run)]))


def prediction_html(guess: Outcome, run: CaseRun) -> str:
    error = f'<div style="margin-top:.5em">{prose(error_text(run))}</div>' if run.failure else ""
    return panel(
        GOOD if guess.step == run.step else BAD, _heading(guess, run), preformatted(run.printed) + error
    )


def _heading(guess: Outcome, run: CaseRun) -> str:
    truth = Outcome(run.step)
    return f"✓ Right: {truth}." if guess == truth else f"✗ You said {guess}. It ended in {truth}."


def error_text(run: CaseRun) -> str:
    if run.failure is None:
        return ""
    place = run.failure.place
    return f"`{place.source}` raised {run.failure}" if place and place.source else str(run.failure)
