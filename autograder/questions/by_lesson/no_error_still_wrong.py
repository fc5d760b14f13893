"""Lesson 14."""

from collections.abc import Callable, Mapping
from typing import Any

from autograder.measuring.cases import CaseRun
from autograder.questions.base import Choice, Question

Variables = Mapping[str, Any]


def _unless_it_raised(read: Callable[[Variables], str]) -> Callable[[CaseRun, Variables], str]:
    return lambda run, variables: "error" if run.failure else read(variables)


def _nearest(value: float, **candidates: float) -> str:
    return min(candidates, key=lambda word: abs(candidates[word] - value))


def _which(**holds: bool) -> str:
    """Of two things, the one that holds, or "both", or "neither"."""
    words = [word for word, is_true in holds.items() if is_true]
    return "both" if len(words) == 2 else words[0] if words else "neither"


def _what_moved_under_autocast(case: Variables) -> str:
    return _which(weight=len(set(case["weights"])) > 1, prediction=len(set(case["predictions"])) > 1)


def _second_gradient_of_the_cube(case: Variables) -> str:
    matches = {3 * 2.0**2: "old", 3 * case["w"].item() ** 2: "new"}
    return matches.get(case["w"].grad.item(), "mixed")


def _what_the_step_changed(case: Variables) -> str:
    return _which(
        weight=case["kept_weight"].item() != case["before"][0],
        prediction=case["kept_prediction"].item() != case["before"][1],
    )


def _layers_with_a_gradient(case: Variables) -> str:
    return _which(**{name: case[name].weight.grad is not None for name in ("adapter", "head")})


def _terms_in_the_gradient(case: Variables) -> str:
    gradient = case["mean"].grad
    return "none" if gradient is None else _nearest(gradient.item(), penalty=2, both=-2)


def _policy_gradient(case: Variables) -> str:
    gradient = case["mean"].grad
    return "none" if gradient is None else _nearest(gradient.item(), zero=0, wanted=-4)


def _line_that_raised(run: CaseRun, case: Variables) -> str:
    if run.failure is None:
        return "success"
    return "by_hand" if "by_hand" not in case else "built_in" if "built_in" not in case else "backward"


def _gradient_of_exp(case: Variables) -> str:
    return "one" if case["x"].grad.item() == 1 else "other"


def _first_moment_without_the_output(case: Variables) -> str:
    return next((moment for moment, alive in case["alive_after"].items() if not alive), "never")


def _growth_of_a_step(case: Variables) -> str:
    before, after = case["held"][-2:]
    return _nearest(after - before, nothing=0, number=4, activation=1e6)


QUESTIONS = [
    Question(
        "autocast-what-changes",
        "Which of the two printed lists changes from step to step?",
        {
            "both": Choice(
                "The weight changes, and the prediction follows it.",
                "That needs a new 16-bit copy of the weight at each step. Autocast makes one copy, and uses "
                "it until the `with` block ends.",
            ),
            "weight": Choice(
                "Only the weight changes.",
                "The optimizer changes the real weight. The forward pass uses the copy made at step 0.",
            ),
            "neither": Choice(
                "No gradient reaches the weight, so nothing changes.",
                "A conversion to 16 bits is recorded like any other operation. The gradient goes through "
                "it to the real weight, and the optimizer changes that weight.",
            ),
            "error": Choice(
                "The second backward call raises an error.",
                "One node is used again: the conversion to 16 bits. But it saves no tensor, so backward "
                "has freed nothing that it needs.",
            ),
        },
        _unless_it_raised(_what_moved_under_autocast),
        taught="weight",
    ),
    Question(
        "fused-second-gradient",
        "What does the second backward call put in `w.grad`?",
        {
            "error": Choice(
                "Nothing: it raises the in-place error.",
                "It does with `fused=False`. That error needs the version counter of `w` to go up, and "
                "the fused step leaves the counter as it was.",
            ),
            "old": Choice(
                "12, the gradient at the old `w`.",
                "The graph saved `w` itself, not a copy. The step wrote the new value into that memory.",
            ),
            "new": Choice(
                "3, the gradient at the new `w`.",
                "Backward does not run the forward pass again. The saved `square` is still 4.",
            ),
            "mixed": Choice(
                "Some other number.",
                "The graph holds the old `square` and the new `w`. Together they give 6, which is the "
                "gradient at neither of the two values.",
            ),
        },
        _unless_it_raised(_second_gradient_of_the_cube),
        taught="mixed",
    ),
    Question(
        "detached-what-changes",
        "Which of the two kept tensors does the step change?",
        {
            "neither": Choice(
                "Neither of them.",
                "`detach()` makes no copy. It gives a second tensor on the same memory, and the step "
                "writes into the weight's memory.",
            ),
            "weight": Choice(
                "Only `kept_weight`.",
                "Each shares memory with its source. The step writes into the weight, and nothing writes "
                "into the prediction.",
            ),
            "prediction": Choice(
                "Only `kept_prediction`.",
                "A result does not update itself, so the prediction stays. Ask whose memory the step "
                "writes into.",
            ),
            "both": Choice(
                "Both of them.",
                "Both share memory with their sources. But the step writes only into the weight. The "
                "prediction has its own memory.",
            ),
        },
        lambda _run, case: _what_the_step_changed(case),
        taught="weight",
    ),
    Question(
        "checkpoint-after-frozen",
        "The frozen layer comes first. Which of `adapter` and `head` gets a `.grad`?",
        {
            "both": Choice(
                "Both of them.",
                "They do with `use_reentrant=False`. The reentrant form looks only at the tensors that are "
                "passed to it, and `hidden` does not require a gradient.",
            ),
            "head": Choice(
                "Only `head`.",
                "No input of the checkpoint requires a gradient, so it records no node. The graph starts "
                "at `head`.",
            ),
            "neither": Choice(
                "Neither of them.",
                "`head` runs outside the checkpoint, and its weights require a gradient. So it is "
                "recorded, whatever its input is.",
            ),
            "error": Choice(
                "Backward raises an error.",
                "Backward would raise if the loss had no graph at all. `head` gives it one.",
            ),
        },
        _unless_it_raised(_layers_with_a_gradient),
        taught="head",
    ),
    Question(
        "checkpoint-around-frozen",
        "The frozen layer is in the checkpoint. Which of `adapter` and `head` gets a `.grad`?",
        {
            "both": Choice(
                "Both of them.",
                "This code is correct. `hidden` requires a gradient, so the checkpoint is recorded, and "
                "the gradient passes through the frozen layer.",
            ),
            "head": Choice(
                "Only `head`.",
                "A frozen layer gets no gradient for its own weights, but it passes the gradient on to its "
                "input. And this checkpoint is recorded, because `hidden` requires a gradient.",
            ),
            "neither": Choice(
                "Neither of them.",
                "Freezing one layer does not switch recording off. The other two still require gradients.",
            ),
            "error": Choice(
                "Backward raises an error.",
                "A checkpoint needs no weights that learn. It can compute a gradient for its input alone.",
            ),
        },
        _unless_it_raised(_layers_with_a_gradient),
        taught="both",
    ),
    Question(
        "sample-in-the-loss",
        "What is in `mean.grad`?",
        {
            "both": Choice(
                "About -2: the gradients of both terms.",
                "That is the gradient that we want, and `rsample` gives it. `sample` draws under "
                "`no_grad`, so `fit` is a constant.",
            ),
            "none": Choice(
                "It stays `None`.",
                "No gradient comes through `draws`. But `penalty` uses `mean` directly, and that path is "
                "recorded.",
            ),
            "penalty": Choice(
                "Exactly 2: the gradient of `penalty` alone.",
                "`sample` cuts the path from `fit` to `mean`. The other term fills `.grad`, and that hides "
                "the cut.",
            ),
            "error": Choice(
                "Nothing: backward raises an error.",
                "`fit.backward()` would raise. A sum needs only one term with a graph.",
            ),
        },
        _unless_it_raised(_terms_in_the_gradient),
        taught="penalty",
    ),
    Question(
        "sample-with-log-prob",
        "What is in `mean.grad`?",
        {
            "error": Choice(
                "Nothing: backward raises an error.",
                "`actions` and `costs` have no graph, but `log_prob` gives the loss one.",
            ),
            "none": Choice(
                "It stays `None`.",
                "No gradient comes through `actions`. But `log_prob` computes with `mean` again, and that "
                "is recorded.",
            ),
            "zero": Choice(
                "About 0: the random terms cancel.",
                "They would cancel if every action had the same cost. Here the actions above the mean cost "
                "less than those below it.",
            ),
            "wanted": Choice(
                "About -4: the gradient that we want.",
                "This code is correct. The method needs the actions as constants, and its gradient comes "
                "through `log_prob`.",
            ),
        },
        _unless_it_raised(_policy_gradient),
        taught="wanted",
    ),
    Question(
        "inference-tensor-line",
        "Which line raises an error, if any?",
        {
            "success": Choice(
                "None of them.",
                "That is so for a target made under `no_grad`. A tensor made under `inference_mode` cannot "
                "be saved for backward, and `detach()` does not change that.",
            ),
            "by_hand": Choice(
                "The line that computes `by_hand`.",
                "An inference tensor may be used in a graph, if no node saves it. A subtraction saves "
                "nothing, and `pow` saves the difference, which is an ordinary tensor.",
            ),
            "built_in": Choice(
                "The line that computes `built_in`.",
                "`mse_loss` saves its target for backward, and an inference tensor cannot be saved.",
            ),
            "backward": Choice(
                "The line that calls `backward()`.",
                "A node saves its tensors during the forward pass. So the error comes there, before any "
                "backward call.",
            ),
        },
        _line_that_raised,
        taught="built_in",
    ),
    Question(
        "ctx-output-changed",
        "The true gradient is 1. What does backward do?",
        {
            "error": Choice(
                "It raises the in-place error.",
                "It would with `ctx.save_for_backward(y)`, which notes the version of `y`. Autograd does "
                "not check a plain attribute.",
            ),
            "other": Choice(
                "It gives another number.",
                "`ctx.y` is the output itself. `y += 1` changed it, and nothing checked its version.",
            ),
            "one": Choice(
                "It gives 1.",
                "Adding 1 does not change the true gradient. But `ctx.y = y` makes no copy, so backward "
                "reads the changed values.",
            ),
        },
        _unless_it_raised(_gradient_of_exp),
        taught="other",
    ),
    Question(
        "ctx-output-freed",
        "When is the memory of the output freed?",
        {
            "backward": Choice(
                "During `loss.backward()`.",
                "Backward frees only what was given to `save_for_backward`. It leaves other attributes of "
                "`ctx` as they are.",
            ),
            "del": Choice(
                "At `del loss`.",
                "No variable reaches the node after that line. But the output holds its node, and the node "
                "holds the output.",
            ),
            "collect": Choice(
                "At `gc.collect()`.",
                "The output and its node hold each other, so they wait for the garbage collector.",
            ),
            "never": Choice(
                "It is never freed.",
                "Some cycles through a graph are never freed, such as the one in case 7.4. This one goes "
                "through a Python attribute, and the garbage collector finds it.",
            ),
        },
        lambda _run, case: _first_moment_without_the_output(case),
        taught="collect",
    ),
    Question(
        "hook-memory",
        "How much more tensor memory is held after each step?",
        {
            "nothing": Choice(
                "No more than before.",
                "Backward frees only the nodes that it visits. The loss does not depend on the result of "
                "`std`, and the list keeps that result.",
            ),
            "activation": Choice(
                "About 1 MB, the layer's whole output.",
                "Each number in the list holds a `std` node. That node saved the layer's output, and no "
                "backward call visits it.",
            ),
            "number": Choice(
                "4 bytes, for the one number that is added to the list.",
                "The number takes 4 bytes. But it has a `grad_fn`, and that node saved its input.",
            ),
        },
        lambda _run, case: _growth_of_a_step(case),
        taught="activation",
    ),
]
