"""Lesson 1."""

from collections.abc import Mapping
from typing import Any

from autograder.measuring.cases import CaseRun
from autograder.questions.base import Choice, Question


def _last_norm_against_first(run: CaseRun, _variables: Mapping[str, Any]) -> str:
    if run.failure:
        return "error"
    norms = [float(line.split()[-1]) for line in run.printed.splitlines()]
    ratio = round(norms[-1] / norms[0], 1)
    return "smaller" if ratio < 1 else "same" if ratio == 1 else "larger"


def _weight_after_backward(run: CaseRun, _variables: Mapping[str, Any]) -> str:
    if run.failure:
        return "gone"
    return "updated" if "equal after backward: False" in run.printed else "same"


QUESTIONS = [
    Question(
        id="classifier-gradient",
        prompt="How does the gradient norm of step 2 compare with that of step 0?",
        choices={
            "same": Choice(
                "It is the same, since the data and the weights are the same.",
                "Each call does compute the same gradient. But `backward()` adds it to `.grad`, "
                "and nothing here clears `.grad`.",
            ),
            "smaller": Choice(
                "It is smaller, since the model is learning.",
                "`backward()` only computes a gradient. This loop has no optimizer step, "
                "so the weights never change.",
            ),
            "larger": Choice(
                "It is larger, since the gradients add up.",
                "Each call adds the same gradient to `.grad`, so step 2 shows three times the norm.",
            ),
            "error": Choice(
                "An error stops the loop before step 2.",
                "The forward pass is inside the loop, so each backward call has a new graph to walk.",
            ),
        },
        truth=_last_norm_against_first,
        taught="larger",
    ),
    Question(
        id="second-layer-weight",
        prompt="What is true of `weight` after `backward()`, and before `optimizer.step()`?",
        choices={
            "gone": Choice(
                "It was freed with the other saved tensors, so using it is an error.",
                "Freeing removes only the node's reference to the weight. The model still holds it.",
            ),
            "same": Choice(
                "It has the values that it had before.",
                "`backward()` writes to `weight.grad`. Only the step changes `weight`.",
            ),
            "updated": Choice(
                "It has new values, which make the loss smaller.",
                "That is the optimizer's job. `backward()` only fills `weight.grad`, and the step uses it.",
            ),
        },
        truth=_weight_after_backward,
        taught="same",
    ),
]
