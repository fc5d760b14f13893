"""Lesson 9."""

from collections.abc import Mapping
from math import isclose
from typing import Any

from autograder.measuring.cases import CaseRun
from autograder.questions.base import Choice, Question
from autograder.questions.evidence import which_error


def _right_head_gradient(_run: CaseRun, variables: Mapping[str, Any]) -> str:
    return "none" if variables["right"].weight.grad is None else "gradient"


def _critic_step_gradient(_run: CaseRun, variables: Mapping[str, Any]) -> str:
    # The derivative of softplus is the sigmoid, and the critic's bias adds to every score.
    own, generators = variables["own"], -(-variables["score"]).sigmoid().mean().item()
    candidates = {"its own": own, "generator": generators, "the sum": own + generators}
    used = variables["critic"].bias.grad.item()
    return next((word for word, value in candidates.items() if isclose(used, value, abs_tol=1e-5)), "another")


QUESTIONS = [
    Question(
        "right-head-gradient",
        "When this case stops, what is in `right.weight.grad`?",
        {
            "none": Choice(
                "`None`.",
                "Backward does not check the whole graph first, and does not undo its work when it fails. It "
                "goes node by node, and the right head comes before the trunk.",
            ),
            "gradient": Choice(
                "The gradient of the right head's loss.",
                "The right head's own nodes were still live. They ran before the call reached the trunk.",
            ),
        },
        _right_head_gradient,
        "gradient",
    ),
    which_error(
        "shared-score-ending",
        "freed",
        none="There are two optimizers, but only one graph. Both losses are computed from the same `score`.",
        freed="The critic's backward call freed the nodes under `score`, "
        "and the generator's call needs them.",
        changed="The critic's step does change its weight. "
        "But the backward call before it had already freed "
        "the node that saved this weight, so there is no saved tensor left to check.",
    ),
    which_error(
        "retained-score-ending",
        "changed",
        none="The flag keeps the critic's saved weight, but does not copy it. "
        "What happens to that weight "
        "between the two backward calls?",
        freed="The first call has `retain_graph=True`, so it frees nothing. "
        "The problem is the step that "
        "comes after it.",
        changed="The path to the generator needs the critic's saved weight, "
        "and the critic's step has changed it.",
    ),
    Question(
        "critic-step-gradient",
        "If the loop reaches `critic_optimizer.step()`, which gradient does that step use?",
        {
            "its own": Choice(
                "The gradient of the critic's loss.",
                "Backward fills the `.grad` of every leaf that it reaches, whichever optimizer holds it. The "
                "generator's loss reaches the critic's weights too.",
            ),
            "the sum": Choice(
                "The gradients of both losses, added.",
                "Both calls add to the critic's `.grad`, and nothing clears it between them.",
            ),
            "generator": Choice(
                "The gradient of the generator's loss.",
                "The second call adds to `.grad`, and does not replace it. `generator_optimizer.zero_grad()` "
                "clears only the generator's gradients.",
            ),
        },
        _critic_step_gradient,
        "the sum",
    ),
]
