"""Tells apart the autograd errors that the first lessons teach, for questions that ask "which error?"."""

from collections.abc import Mapping
from typing import Any

from autograder.internals.nodes import FREED_ERROR, MODIFIED_ERROR
from autograder.measuring.cases import CaseRun
from autograder.questions.base import Choice

_MESSAGES = {"freed": FREED_ERROR, "changed": MODIFIED_ERROR, "no graph": "does not require grad"}
_MEANINGS = {
    "none": "There is no error.",
    "freed": "An error says that a saved tensor was freed by an earlier walk.",
    "changed": "An error says that a saved tensor was changed in place.",
    "no graph": "An error says that a tensor does not require grad.",
}


def kind_of_error(run: CaseRun, _variables: Mapping[str, Any]) -> str:
    if run.failure is None:
        return "none"
    return next((kind for kind, words in _MESSAGES.items() if words in run.failure.message), "another error")


def error_choices(replies: Mapping[str, str]) -> dict[str, Choice]:
    """The same wording for each kind in every question, with this question's replies."""
    return {kind: Choice(_MEANINGS[kind], reply) for kind, reply in replies.items()}
