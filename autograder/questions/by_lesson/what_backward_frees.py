"""Lesson 2."""

from collections.abc import Mapping
from typing import Any

from autograder.internals.nodes import saved_slots
from autograder.measuring.cases import CaseRun
from autograder.measuring.graph import inputs_of
from autograder.questions.base import Choice, Question
from autograder.questions.error_kinds import kind_of_error


def _gradient_of_x(run: CaseRun, variables: Mapping[str, Any]) -> str:
    if run.failure:
        return "error"
    gradient = variables["x"].grad
    return "none" if gradient is None else f"{gradient.item():g}"


def _saved_by_the_product(_run: CaseRun, variables: Mapping[str, Any]) -> str:
    (product,) = inputs_of(variables["w"].grad_fn)
    saved = {slot.name for slot in saved_slots(product)}
    if "self" in saved:
        return "both" if "other" in saved else "x"
    return "2" if "other" in saved else "nothing"


def _gradient_or_error(run: CaseRun, variables: Mapping[str, Any]) -> str:
    if run.failure is None:
        return _gradient_of_x(run, variables)
    return "old error" if kind_of_error(run, variables) == "freed" else "new error"


QUESTIONS = [
    Question(
        id="five-additions",
        prompt="What is `x.grad` at the end?",
        choices={
            "1": Choice(
                "The derivative of `x + i`.",
                "One call gives 1. But `backward()` adds to `.grad`, and it is called twice.",
            ),
            "2": Choice("1 for each backward call.", "`w` comes from one addition, and each call adds 1."),
            "10": Choice(
                "1 for each of the five additions, in each backward call.",
                "Each turn of the first loop replaces `w`. Only the last addition is in the graph of `w`.",
            ),
            "error": Choice(
                "An error comes first.",
                "An addition saves nothing, so the first walk frees nothing that the second one needs.",
            ),
        },
        truth=_gradient_of_x,
        taught="2",
    ),
    Question(
        id="node-of-times-two",
        prompt="What did the node of `x * 2` save?",
        choices={
            "x": Choice(
                "`x`, the tensor that requires grad.",
                "The derivative of `x * 2` is 2 for every `x`, so the node does not need the value of `x`.",
            ),
            "both": Choice(
                "Both `x` and the number 2.",
                "`x` is needed only for the gradient of the other factor. That factor is a constant, "
                "so nobody wants its gradient.",
            ),
            "2": Choice("Only the number 2.", "The gradient for one factor needs only the other factor."),
            "nothing": Choice(
                "Nothing: the error comes from the addition.",
                "The addition is the same as in case 2.1, where it could be walked twice.",
            ),
        },
        truth=_saved_by_the_product,
        taught="2",
    ),
    Question(
        id="dot-grad-and-autograd-grad",
        prompt="What is `x.grad` at the end?",
        choices={
            "2": Choice(
                "Each call adds 1 to it.",
                "That is what `backward()` does. `grad` gives the gradient to you instead.",
            ),
            "1": Choice(
                "Each call replaces it with the new gradient.",
                "Each call returns 1, but `grad` does not store its result in `x.grad`.",
            ),
            "none": Choice(
                "It is still `None`.", "`grad` returns the gradient, and does not write to `x.grad`."
            ),
            "error": Choice(
                "An error comes first.",
                "`grad` frees only saved tensors, as `backward()` does, and an addition has none.",
            ),
        },
        truth=_gradient_of_x,
        taught="none",
    ),
    Question(
        id="square-then-change",
        prompt="The derivative of `a * a` is `2 * a`. How does the case end?",
        choices={
            "6": Choice(
                "`x.grad` is 6, from the value that `a` had when `w` was computed.",
                "For that, the node would need a copy of the old `a`. It holds only a reference, "
                "so the value 3 is lost.",
            ),
            "8": Choice(
                "`x.grad` is 8, from the new value of `a`.",
                "The node does see the new value. But PyTorch notices the change, "
                "and refuses to compute a wrong gradient.",
            ),
            "new error": Choice(
                "With an error that you have not seen yet.",
                "The node saved `a`, and finds that it was changed in place.",
            ),
            "old error": Choice(
                "With the error about walking the graph a second time.",
                "This is the first walk, so nothing was freed. The saved `a` is there, but it has changed.",
            ),
        },
        truth=_gradient_or_error,
        taught="new error",
    ),
]
