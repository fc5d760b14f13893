"""Finds every question in `autograder.questions.by_lesson` by its id."""

from autograder.errors import UsageError
from autograder.plugins import modules_of
from autograder.questions import by_lesson
from autograder.questions.base import Question

QUESTIONS: dict[str, Question] = {q.id: q for module in modules_of(by_lesson) for q in module.QUESTIONS}


def find_question(question_id: object) -> Question:
    if not isinstance(question_id, str) or question_id not in QUESTIONS:
        raise UsageError(f"there is no question {question_id!r}: put the cell back as it was handed out")
    return QUESTIONS[question_id]
