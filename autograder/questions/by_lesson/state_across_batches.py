"""Lesson 8."""

from collections.abc import Mapping
from typing import Any

from autograder.measuring.cases import CaseRun
from autograder.questions.base import Choice, Question
from autograder.questions.evidence import node_states, printed_growth, which_error

_HALF_A_STATE = 50_000  # bytes


def _state_growth(run: CaseRun, _variables: Mapping[str, Any]) -> str:
    return "grows" if printed_growth(run) > _HALF_A_STATE else "flat"


def _batches_under_mean(_run: CaseRun, variables: Mapping[str, Any]) -> str:
    passes = len(node_states(variables["mean"], "Addmm"))
    return {0: "none", 1: "the last"}.get(passes, "all")


QUESTIONS = [
    which_error(
        "retained-cell-ending",
        "changed",
        none="The flag keeps the old chunk's saved tensors. It does not stop the optimizer from changing "
        "them, and the cell's weight is one of them.",
        freed="Every call here has `retain_graph=True`, so nothing is freed. Look at what "
        "`optimizer.step()` does to a weight that the old chunk saved.",
        changed="Chunk 0 saved the cell's weight, the step changed it, "
        "and the next call goes back into chunk 0.",
    ),
    Question(
        "fading-state-memory",
        "What happens to the memory in use, from one finished chunk to the next?",
        {
            "flat": Choice(
                "It stays the same.",
                "`state` gets a new value, but the new value's graph leads to the old one. So the old graph "
                "is still held, and the flag keeps its saved tensors.",
            ),
            "grows": Choice(
                "It grows by about one state for each chunk.",
                "`state` holds the whole chain. Each `tanh` in it saved its result, and no call frees them.",
            ),
        },
        _state_growth,
        "grows",
    ),
    Question(
        "logged-mean-reach",
        "When this case stops, from which batches does `mean` still hold the encoder's nodes?",
        {
            "none": Choice(
                "From no batch.",
                "Autograd does not know that `mean` is only for printing. `features` requires grad, so "
                "everything that is computed from it is recorded.",
            ),
            "the last": Choice(
                "From the latest batch only.",
                "The name `mean` moves to a new tensor. But that tensor was computed from the old one, "
                "so its "
                "graph includes the old graph.",
            ),
            "all": Choice(
                "From every batch so far.",
                "Each `mean` leads to its own batch, and to the `mean` before it. Backward removes no nodes.",
            ),
        },
        _batches_under_mean,
        "all",
    ),
]
