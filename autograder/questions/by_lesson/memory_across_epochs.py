"""Lesson 7."""

from collections.abc import Mapping
from typing import Any

from autograder.measuring.cases import CaseRun
from autograder.questions.base import Choice, Question
from autograder.questions.evidence import node_states, printed_growth


def _evaluation_growth(run: CaseRun, variables: Mapping[str, Any]) -> str:
    growth = printed_growth(run)
    return "nothing" if growth <= 0 else "4 kb" if growth <= variables["outputs"][-1].nbytes else "1 mb"


def _held_by_total(_run: CaseRun, variables: Mapping[str, Any]) -> str:
    states = node_states(variables["total"], "Pow")
    return "number" if not states else "saved tensors" if "live" in states else "nodes"


def _new_leaf_growth(run: CaseRun, _variables: Mapping[str, Any]) -> str:
    return "grows" if printed_growth(run) > 0 else "flat"


QUESTIONS = [
    Question(
        "evaluation-memory",
        "About how much more memory is in use after each epoch that finishes?",
        {
            "nothing": Choice(
                "The same memory is used again.",
                "Memory can be used again only when nothing holds it. The list holds every output.",
            ),
            "4 kb": Choice(
                "The size of one output.",
                "That would be true under `torch.no_grad()`. But `eval()` does not stop the recording, so "
                "each output has a graph.",
            ),
            "1 mb": Choice(
                "The size of the hidden layer's activations.",
                "Each output holds its graph, and the graph holds the activations that it saved.",
            ),
        },
        _evaluation_growth,
        "1 mb",
    ),
    Question(
        "loss-total-holds",
        "When this case stops, what does `total` keep in memory?",
        {
            "number": Choice(
                "Only its own value.",
                "`total` starts as the number 0, but 0 plus a tensor is a tensor. And `loss` still has its "
                "`grad_fn` after backward, so the addition is recorded.",
            ),
            "nodes": Choice(
                "Its value, and the nodes of every step, without their saved tensors.",
                "Backward freed the saved tensors. The nodes stay, because `total` leads to all of them.",
            ),
            "saved tensors": Choice(
                "Its value, and the nodes of every step, with their saved tensors.",
                "Holding a graph does not protect it from backward. "
                "Each step's call freed its saved tensors.",
            ),
        },
        _held_by_total,
        "nodes",
    ),
    Question(
        "new-leaf-memory",
        "What happens to the memory in use, from one finished epoch to the next?",
        {
            "flat": Choice(
                "It stays the same.",
                "No variable holds the old `x`, but something else does. `x.grad` has a graph: where does "
                "that graph lead?",
            ),
            "grows": Choice(
                "It grows in every epoch.",
                "Each `x` holds its `.grad`, and the graph of that `.grad` holds `x`. So neither is deleted.",
            ),
        },
        _new_leaf_growth,
        "grows",
    ),
]
