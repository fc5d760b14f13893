"""Lesson 4."""

from collections.abc import Mapping
from typing import Any

import torch

from autograder.measuring.cases import CaseRun
from autograder.questions.base import Choice, Question
from autograder.questions.error_kinds import error_choices, kind_of_error


def _stored_against_current(run: CaseRun, variables: Mapping[str, Any]) -> str:
    if run.failure:
        return "error"
    model = variables["model"]
    if not torch.allclose(variables["features"], model.encode(variables["observations"])):
        return "different"
    return "neither moves" if model.encoder[0].weight.grad is None else "both move"


def _who_learns(run: CaseRun, variables: Mapping[str, Any]) -> str:
    if run.failure:
        return "error"
    model = variables["model"]
    if not torch.equal(model.encoder[0].weight, variables["start"]):
        return "both"
    return "neither" if model.head.weight.grad is None else "head"


QUESTIONS = [
    Question(
        id="features-after-training",
        prompt="At the end, are the stored `features` equal to the features that the encoder gives?",
        choices={
            "both move": Choice(
                "Yes: the encoder learns, and the kept graph updates `features`.",
                "A graph is a record of one forward pass. It is used for gradients, "
                "and never computes its result again.",
            ),
            "different": Choice(
                "No: only one of the two changes.",
                "The steps move the encoder, and `features` keeps its old values.",
            ),
            "neither moves": Choice(
                "Yes: the encoder is outside the loop, so it does not learn.",
                "Its forward pass is outside the loop, but every backward pass reaches it. "
                "The optimizer holds it, so it moves.",
            ),
            "error": Choice(
                "An error stops the loop.",
                "The flag keeps the encoder's saved tensor. That is `observations`, which no step changes.",
            ),
        },
        truth=_stored_against_current,
        taught="different",
    ),
    Question(
        id="two-layer-encoder",
        prompt="Is there an error, and which one?",
        choices=error_choices(
            {
                "none": "With one layer, the kept graph saved only the observations. "
                "The second layer also saves its weight, and the step changes that weight.",
                "freed": "`retain_graph=True` keeps the saved tensors of every layer. "
                "But it cannot stop the optimizer from changing them.",
                "changed": "The second layer's node saved its weight, and the step changed it in place.",
            }
        ),
        truth=kind_of_error,
        taught="changed",
    ),
    Question(
        id="learning-under-no-grad",
        prompt="Which parts of the model learn?",
        choices={
            "both": Choice(
                "Both, since the optimizer holds both.",
                "An optimizer moves a parameter only if it has a `.grad`. No walk reaches the encoder.",
            ),
            "head": Choice(
                "Only the head.", "The head runs outside the block, so only the head is recorded."
            ),
            "neither": Choice(
                "Neither, since the features have no graph.",
                "The head's weights require grad, so the head is recorded, even when its input has no graph.",
            ),
            "error": Choice(
                "An error stops the loop.",
                "The epochs share no node, and the optimizer skips a parameter whose `.grad` is `None`.",
            ),
        },
        truth=_who_learns,
        taught="head",
    ),
]
