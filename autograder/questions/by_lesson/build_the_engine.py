"""Lesson 12: what PyTorch does, asked before the learner imitates it."""

from collections.abc import Mapping
from typing import Any

from autograder.measuring.cases import CaseRun
from autograder.questions.base import Choice, Question


def _saved_inputs(_run: CaseRun, variables: Mapping[str, Any]) -> str:
    saved = [name for name in ("hidden", "data") if any(t is variables[name] for t in variables["saved"])]
    return "both" if len(saved) == 2 else saved[0] if saved else "neither"


def _which_error(run: CaseRun, _variables: Mapping[str, Any]) -> str:
    if run.failure is None:
        return "none"
    return "freed" if "a second time" in run.failure.message else "changed"


def _runs_of_the_node(_run: CaseRun, variables: Mapping[str, Any]) -> str:
    return {1: "once", 2: "twice", 3: "three"}[len(variables["arrived"])]


def _failing_call(run: CaseRun, _variables: Mapping[str, Any]) -> str:
    return "none" if run.step is None else ("first", "second", "third")[run.step]


def _after_the_change(run: CaseRun, variables: Mapping[str, Any]) -> str:
    return "error" if run.failure else {6.0: "six", 8.0: "eight"}[variables["w"].grad.item()]


QUESTIONS = (
    Question(
        "engine-saved-input",
        "Which inputs does the node of `hidden * data` save?",
        {
            "both": Choice(
                "`hidden` and `data`",
                "It would need both to compute both derivatives. But nobody wants the gradient of `data`.",
            ),
            "hidden": Choice(
                "only `hidden`",
                "`hidden` needs a gradient, but its derivative does not contain `hidden`. "
                "Write that derivative down.",
            ),
            "data": Choice(
                "only `data`",
                "Only the derivative with respect to `hidden` is wanted, and that derivative is `data`.",
            ),
            "neither": Choice(
                "nothing",
                "That is true of a sum. "
                "The derivative of a product depends on a value, so the node must keep one.",
            ),
        },
        _saved_inputs,
        "data",
    ),
    Question(
        "engine-both-faults",
        "What does the second backward call raise?",
        {
            "changed": Choice(
                "the error about an in-place operation",
                "`hidden` did change. "
                "But the first call freed the node, so it has no saved tensor to compare.",
            ),
            "freed": Choice(
                "the error about a second backward call",
                "The first call freed the saved tensors. "
                "A node that no longer has them cannot see that they changed.",
            ),
            "none": Choice(
                "nothing: both calls succeed",
                "The variable `hidden` still exists, but the node cannot reach it. "
                "It had only what it saved.",
            ),
        },
        _which_error,
        "freed",
    ),
    Question(
        "engine-shared-node",
        "How many times does the node of `hidden` run?",
        {
            "three": Choice(
                "three times: once for each use of `hidden`",
                "Three gradients do arrive. "
                "If the node ran for each, its first run would free what the others need.",
            ),
            "twice": Choice(
                "twice: once for the product, and once for the sum",
                "Two nodes send it gradients, but sending a gradient does not make it run. "
                "It waits for all of them.",
            ),
            "once": Choice(
                "once, for all the uses together",
                "It waits until all three gradients have arrived, and runs on their sum: 4 + 4 + 1.",
            ),
        },
        _runs_of_the_node,
        "once",
    ),
    Question(
        "engine-retain-once",
        "Which backward call is the first to raise?",
        {
            "second": Choice(
                "the second, which does not retain the graph",
                "The flag says what a call leaves behind, not what it may use. "
                "The first call left everything.",
            ),
            "third": Choice(
                "the third",
                "The second call used the saved tensors and freed them. "
                "`retain_graph=True` cannot bring them back.",
            ),
            "none": Choice(
                "none of them",
                "A graph does not remember that it was retained. Each call decides again whether to free it.",
            ),
        },
        _failing_call,
        "third",
    ),
    Question(
        "engine-detached-change",
        "What does the backward call do?",
        {
            "six": Choice(
                "`w.grad` becomes 6, the gradient with `hidden` at 3",
                "That would need `detach` to make a copy. It makes none, so `hidden` is now 4 as well.",
            ),
            "error": Choice(
                "it raises",
                "The two tensors share their memory and their version. "
                "So the node sees that `hidden` has changed.",
            ),
            "eight": Choice(
                "`w.grad` becomes 8, the gradient with `hidden` at 4",
                "`hidden` is 4 now. "
                "But the two tensors also share their version, so the change is not hidden.",
            ),
        },
        _after_the_change,
        "error",
    ),
)
