"""Lesson 11."""

from collections.abc import Mapping
from typing import Any

from autograder.measuring.cases import CaseRun
from autograder.questions.base import Choice, Question
from autograder.questions.evidence import which_error


def _target_gradient(_run: CaseRun, variables: Mapping[str, Any]) -> str:
    gradient = variables["target"].weight.grad
    return "none" if gradient is None else "numbers" if gradient.any() else "zeros"


QUESTIONS = [
    Question(
        "target-network-gradient",
        "When this case stops, what is in `target.weight.grad`?",
        {
            "none": Choice(
                "`None`.",
                "No optimizer holds `target`, but backward does not know that. `wanted` has a graph, and "
                "`mse_loss` sends gradients to both of its arguments.",
            ),
            "numbers": Choice(
                "A gradient that is not zero.",
                "Step 0 went through `wanted` into the target network, and nothing clears that gradient.",
            ),
            "zeros": Choice(
                "Only zeros.",
                "`optimizer.zero_grad()` clears only the parameters that this optimizer holds: "
                "those of `online`.",
            ),
        },
        _target_gradient,
        "numbers",
    ),
    which_error(
        "delayed-penalty-ending",
        "freed",
        none="`loss` is new in every step, but `penalty` is computed once. How many backward calls use it?",
        freed="Step 2 is the first to use the penalty's graph, and frees it. Step 3 needs it again.",
        changed="The penalty did save the weight, but this loop has no optimizer. Backward changes `.grad`, "
        "and not the weight.",
    ),
]
