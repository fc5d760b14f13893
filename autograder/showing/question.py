"""A question, and the reply to an answer, as text and as HTML."""

from autograder.measuring.cases import CaseRun
from autograder.questions.base import Question
from autograder.showing.panels import BAD, GOOD, NEUTRAL, code, panel, preformatted, prose, table
from autograder.showing.prediction import error_text

_HOW = 'Replace "?" with one of these words, and run again.'
_AGAIN = "Find the reason in the run, then change your answer and run again."


def question_forms(question: Question) -> tuple[str, str]:
    choices = [(f'"{word}"', choice.text) for word, choice in question.choices.items()]
    text = "\n".join([question.prompt, *(f"  {word}: {meaning}" for word, meaning in choices), _HOW])
    rows = [[code(word), prose(meaning)] for word, meaning in choices]
    return text, panel(NEUTRAL, question.prompt, table(rows) + _paragraph(_HOW))


def reply_forms(question: Question, guess: str, truth: str, run: CaseRun) -> tuple[str, str]:
    is_right = guess == truth
    heading = f'✓ Right: "{truth}".' if is_right else f'✗ You said "{guess}". The run shows "{truth}".'
    before, after = (
        [question.prompt, question.choices[guess].reply],
        [error_text(run), "" if is_right else _AGAIN],
    )
    text = "\n".join(filter(None, [heading, *before, run.printed.rstrip(), *after]))
    body = "".join([*map(_paragraph, before), preformatted(run.printed), *map(_paragraph, after)])
    return text, panel(GOOD if is_right else BAD, heading, body)


def _paragraph(text: str) -> str:
    return f'<div style="margin-top:.4em">{prose(text)}</div>' if text else ""
