"""Lesson 3."""

from collections.abc import Mapping
from typing import Any

import torch

from autograder.measuring.cases import CaseRun
from autograder.questions.base import Choice, Question
from autograder.questions.error_kinds import error_choices, kind_of_error

_MEMORY = "What happens to the tensor memory from one epoch to the next?"
_GROWS, _FLAT, _STOPS = "It grows in every epoch.", "It stays the same.", "An error stops the loop."


def _teachers_gradient(run: CaseRun, _variables: Mapping[str, Any]) -> str:
    if run.failure:
        return "error"
    norms = [line.split()[-1] for line in run.printed.splitlines()]
    if norms[-1] == "None":
        return "none"
    return "grows" if float(norms[-1]) > 2 * float(norms[0]) else "steady"


def _teachers_weights(_run: CaseRun, variables: Mapping[str, Any]) -> str:
    try:
        output = variables["teacher"](variables["inputs"])
    except RuntimeError:
        return "freed"
    return "same" if torch.allclose(output, variables["extra"]) else "trained"


def _memory(run: CaseRun, variables: Mapping[str, Any]) -> str:
    if run.failure:
        return "error"
    return "grows" if variables["held"][-1] > variables["held"][-2] else "flat"


def _who_has_a_gradient(_run: CaseRun, variables: Mapping[str, Any]) -> str:
    names = [name for name in ("student", "teacher") if variables[name][0].weight.grad is not None]
    return "both" if len(names) == 2 else names[0] if names else "neither"


QUESTIONS = [
    Question(
        id="teachers-gradient",
        prompt="The teacher is not in the optimizer. What happens to its `.grad`?",
        choices={
            "none": Choice(
                "It stays `None`.",
                "`backward()` does not know what the optimizer holds. It fills `.grad` for every leaf "
                "in the graph that requires grad.",
            ),
            "steady": Choice(
                "It has about the same size in every epoch.",
                "That would need something to clear it. `optimizer.zero_grad()` clears only "
                "the parameters that the optimizer holds.",
            ),
            "grows": Choice(
                "It grows in every epoch.", "Every backward call adds to it, and nothing clears it."
            ),
            "error": Choice(_STOPS, "Both models run inside the loop, so no node is walked twice."),
        },
        truth=_teachers_gradient,
        taught="grows",
    ),
    Question(
        id="teacher-after-backward",
        prompt="What has happened to the teacher's weights when the case ends?",
        choices={
            "freed": Choice(
                "They were freed, so the teacher can no longer run.",
                "Only the nodes lost their saved tensors. The teacher still holds its weights, "
                "and a new forward pass works.",
            ),
            "trained": Choice(
                "They got a gradient, so the step moved them.",
                "They did get a gradient. But an optimizer moves only the parameters that it holds.",
            ),
            "same": Choice(
                "They are as they were at the start.",
                "The teacher still gives the same output. Only its old graph is spent.",
            ),
        },
        truth=_teachers_weights,
        taught="same",
    ),
    Question(
        id="teacher-memory-retain",
        prompt=_MEMORY,
        choices={
            "grows": Choice(
                _GROWS,
                "The flag stops `backward()` from freeing, but it does not hold the graph. "
                "When `loss` gets a new tensor, the old loss's nodes are deleted.",
            ),
            "flat": Choice(_FLAT, "Each epoch's nodes are deleted when the next epoch replaces `loss`."),
            "error": Choice(
                _STOPS, "The flag keeps the teacher's saved tensors, and no step changes the teacher."
            ),
        },
        truth=_memory,
        taught="flat",
    ),
    Question(
        id="teacher-memory-create",
        prompt=_MEMORY,
        choices={
            "flat": Choice(
                _FLAT,
                "`loss` is replaced, as in case 3.3. But now something else holds the old graphs: "
                "the teacher's `.grad`, which is never cleared.",
            ),
            "grows": Choice(_GROWS, "The teacher's `.grad` has a graph, and every epoch adds to that graph."),
            "error": Choice(
                _STOPS,
                "`create_graph=True` also keeps the saved tensors, so the teacher can be walked again.",
            ),
        },
        truth=_memory,
        taught="grows",
    ),
    Question(
        id="gradients-after-freezing",
        prompt="Which model has a `.grad` at the end?",
        choices={
            "both": Choice(
                "Both: freezing only stops the optimizer from moving the teacher.",
                "Freezing acts on autograd, not on the optimizer. No gradient is computed for a frozen leaf.",
            ),
            "student": Choice("Only the student.", "Only the student's weights require grad."),
            "neither": Choice(
                "Neither: a loss with a frozen part has no graph.",
                "One input that requires grad is enough for an operation to be recorded. "
                "The student's output is such an input.",
            ),
        },
        truth=_who_has_a_gradient,
        taught="student",
    ),
    Question(
        id="teachers-later-task",
        prompt="Is there an error, and which one?",
        choices=error_choices(
            {
                "none": "Unlike `no_grad`, freezing does not end by itself. With no trainable leaf, "
                "the loss has no graph, and `backward()` refuses to start.",
                "no graph": "No input of the loss requires grad, so nothing was recorded.",
                "freed": "Each step has its own forward pass, so nothing is walked twice. "
                "Here, nothing is even recorded.",
                "changed": "`requires_grad_` changes no values, and no node has saved the weights.",
            }
        ),
        truth=kind_of_error,
        taught="no graph",
    ),
]
