"""What a question is made of, and how its true answer is found."""

import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import FrameType
from typing import Any

from autograder.measuring.cases import CaseRun, run_case


@dataclass(frozen=True)
class Choice:
    text: str
    reply: str  # to the misconception that leads to it; for the right choice, why it is right


@dataclass(frozen=True)
class Question:
    id: str
    prompt: str
    choices: Mapping[str, Choice]  # by the word that the learner types
    # The right word, from the run and from the case's own variables as they were when it ended.
    truth: Callable[[CaseRun, Mapping[str, Any]], str]
    taught: str  # what the replies take to be right. Tests compare it with the run; no guess is marked by it


def answer_from_run(question: Question, case: Callable[[], object]) -> tuple[str, CaseRun]:
    variables: dict[str, Any] = {}

    def keep_variables(frame: FrameType, event: str, _result: Any) -> None:
        if event == "return" and frame.f_code is case.__code__:
            variables.update(frame.f_locals)

    def watched() -> None:
        profiler = sys.getprofile()
        sys.setprofile(keep_variables)
        try:
            case()
        finally:
            sys.setprofile(profiler)

    run = run_case(watched)
    return question.truth(run, variables), run
