"""Lesson 13."""

from collections.abc import Mapping
from math import log
from typing import Any

import torch

from autograder.measuring.cases import CaseRun
from autograder.questions.base import Choice, Question

Variables = Mapping[str, Any]


def _nearest(ratio: float, ratios: Mapping[str, float]) -> str:
    return min(ratios, key=lambda word: abs(log(ratio / ratios[word])))


def _parts_that_double(_run: CaseRun, case: Variables) -> str:
    doubled = {part for part, size in case["large"].items() if size > 1.5 * case["small"][part]}
    return (
        "all" if "weights" in doubled else "two" if "gradients" in doubled else "saved" if doubled else "none"
    )


def _what_falls(_run: CaseRun, case: Variables) -> str:
    held, peak = (new < old / 2 for new, old in zip(case["wrapped"], case["plain"], strict=True))
    return "both" if held and peak else "held" if held else "peak" if peak else "neither"


def _compare_gradients(run: CaseRun, case: Variables) -> str:
    if run.failure:
        return "error"
    return "equal" if torch.allclose(case["first"], case["second"], atol=1e-6) else "different"


def _extra_tensors(_run: CaseRun, case: Variables) -> str:
    return ("none", "one", "two", "three", "four", "five", "six")[round(case["held"] / case["each"])]


def _growth_with_depth(_run: CaseRun, case: Variables) -> str:
    if case["deep"] < 0.01:
        return "zero"
    return _nearest(case["deep"] / case["shallow"], {"same": 1, "larger": 4})


QUESTIONS = [
    Question(
        "batch-doubles",
        "The batch has twice as many rows. Which parts of the memory double?",
        {
            "all": Choice(
                "All four parts.",
                "The same weights serve every row, and the optimizer's state has the shape of the weights. "
                "More rows add nothing to either.",
            ),
            "two": Choice(
                "The saved tensors and the gradients.",
                "Each row does contribute to the gradient. But backward adds the contributions up, so "
                "`.grad` always has the shape of its weight.",
            ),
            "saved": Choice(
                "Only the saved tensors.",
                "The saved activations have one row for each row of the batch. The other three parts have "
                "the shape of the weights.",
            ),
            "none": Choice(
                "None: the model alone decides the memory.",
                "Backward needs each layer's activations for every row, so the graph saves them all.",
            ),
        },
        _parts_that_double,
        taught="saved",
    ),
    Question(
        "summed-micro-batches",
        "How does the peak with four micro-batches compare with the peak for the whole batch?",
        {
            "quarter": Choice(
                "About a quarter.",
                "Each forward pass is a quarter of the size. But `sum` joins the graphs, and nothing is "
                "freed until the one backward call.",
            ),
            "similar": Choice(
                "About the same.",
                "All four graphs are alive when backward starts. Together they save all the rows.",
            ),
            "larger": Choice(
                "About four times as large.",
                "There are four graphs, but each saves a quarter of the rows. They share the weights, and do "
                "not copy them.",
            ),
        },
        lambda _run, case: _nearest(
            case["split"] / case["whole"], {"quarter": 1 / 4, "similar": 1, "larger": 4}
        ),
        taught="similar",
    ),
    Question(
        "batch-norm-micro-batches",
        "Do the two halves together give the same gradient as the whole batch?",
        {
            "equal": Choice(
                "Yes, apart from rounding.",
                "That holds if each row's loss depends on that row alone. Batch normalization uses the mean "
                "and variance of all the rows that it is given.",
            ),
            "different": Choice(
                "No, and nothing raises.",
                "Each half is normalized with its own mean and variance, so the loss itself has changed.",
            ),
            "error": Choice(
                "The second half's backward call raises.",
                "Each half has its own forward pass, and so its own graph. No graph is used twice.",
            ),
        },
        _compare_gradients,
        taught="different",
    ),
    Question(
        "one-large-checkpoint",
        "Which falls to less than half: the memory held after the forward pass, or the peak?",
        {
            "both": Choice(
                "Both fall.",
                "The forward pass does keep less. But backward runs the whole model again, and then all the "
                "saved tensors exist at the same time.",
            ),
            "held": Choice(
                "Only the held memory falls.",
                "The checkpoint only delays the saved tensors. Backward rebuilds all of them at once.",
            ),
            "neither": Choice(
                "Neither falls.",
                "The nodes are still recorded, but inside a checkpoint they do not keep their saved tensors. "
                "So very little is held until backward starts.",
            ),
        },
        _what_falls,
        taught="held",
    ),
    Question(
        "dropout-in-a-checkpoint",
        "Is the gradient with the checkpoint the same as the gradient without it?",
        {
            "different": Choice(
                "No: the second run drops other entries.",
                "It would, with new random numbers. But `checkpoint` stores the state of PyTorch's random "
                "generator, and restores it for the second run.",
            ),
            "error": Choice(
                "Backward raises, since the two runs do not match.",
                "The two runs do match: `checkpoint` gives both the same random numbers.",
            ),
            "equal": Choice(
                "Yes.",
                "`checkpoint` restores PyTorch's random generator, so dropout drops the same entries again.",
            ),
        },
        _compare_gradients,
        taught="equal",
    ),
    Question(
        "tensors-a-formula-keeps",
        "The formula makes six tensors on the way from x to y. How many of those six does the graph keep?",
        {
            "none": Choice(
                "None: the formula is one step, and needs only x.",
                "Autograd does not see a formula. It sees seven operations, and each saves what its own "
                "derivative needs.",
            ),
            "three": Choice(
                "Some of them: three.",
                "`sin` saves its input, `exp` saves its result, and the last product saves both factors. "
                "One of those factors is the result of `exp`, so it counts once.",
            ),
            "six": Choice(
                "All six: the graph keeps every result.",
                "A node keeps only what its derivative needs. To negate, or to multiply or divide by a "
                "constant, it needs none of these tensors.",
            ),
        },
        _extra_tensors,
        taught="three",
    ),
    Question(
        "depth-without-a-graph",
        "Under no_grad, how does the peak with 8 layers compare with the peak with 2 layers?",
        {
            "larger": Choice(
                "About four times as large.",
                "That needs something to keep every layer's output. With no graph, each output is released "
                "as soon as the next one has been computed.",
            ),
            "same": Choice(
                "About the same, and well above zero.",
                "Only one operation's input and output exist at a time, however many layers there are.",
            ),
            "zero": Choice(
                "Both are close to zero.",
                "`no_grad` stops tensors from being saved. They must still be computed, and an operation's "
                "input and output exist together.",
            ),
        },
        _growth_with_depth,
        taught="same",
    ),
]
