"""Lesson 10."""

from collections.abc import Callable, Mapping
from typing import Any

from autograder.measuring.cases import CaseRun
from autograder.questions.base import Choice, Question
from autograder.questions.evidence import node_states, which_error

_KEPT, _FREED = "The node still holds it.", "A backward call has freed it."


def _tanh_under(variable: str) -> Callable[[CaseRun, Mapping[str, Any]], str]:
    return lambda _run, variables: "freed" if "freed" in node_states(variables[variable], "Tanh") else "kept"


QUESTIONS = [
    Question(
        "arm-graph-afterwards",
        "The `Tanh` layer saved a tensor. When this case stops, what has happened to it?",
        {
            "kept": Choice(
                _KEPT,
                "The flag belongs to one call, and not to the graph. In step 2, `step < 2` is `False`.",
            ),
            "freed": Choice(
                _FREED, "The last call does not keep the graph, so it frees the nodes that it runs."
            ),
        },
        _tanh_under("position"),
        "freed",
    ),
    which_error(
        "stepped-tasks-ending",
        "changed",
        none="The flag is used as in case 10.2, but one thing is new: a step comes between the calls.",
        freed="Only the last call would free the graph, and the loop does not get that far. "
        "Look at what "
        "the first step does to the saved weights.",
        changed="The last layer saved its weight. The step for task 0 changed it, and task 1 needs it.",
    ),
    Question(
        "trunk-graph-afterwards",
        "The trunk's `tanh` saved a tensor. When this case stops, what has happened to it?",
        {
            "freed": Choice(
                _FREED,
                "A call does not free the whole graph. It frees the nodes that it runs, "
                "and the gradient of a "
                "head's weight needs none of the trunk's nodes.",
            ),
            "kept": Choice(
                _KEPT, "No call went into the trunk, so its nodes are as the forward pass left them."
            ),
        },
        _tanh_under("features"),
        "kept",
    ),
]
