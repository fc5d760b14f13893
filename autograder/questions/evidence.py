"""Reads true answers out of a case's run, for the kinds of question that several lessons ask."""

import re
from collections.abc import Mapping
from typing import Any

import torch

from autograder.internals.nodes import FREED_ERROR, MODIFIED_ERROR
from autograder.measuring.cases import CaseRun
from autograder.measuring.graph import read_graph
from autograder.questions.base import Choice, Question


def which_error(question_id: str, taught: str, *, none: str, freed: str, changed: str) -> Question:
    """Takes the reply to each choice. One choice is "none", so that asking gives no prediction away."""
    return Question(
        question_id,
        "If this case raises an error, which one is it?",
        {
            "none": Choice("There is no error.", none),
            "freed": Choice("An error says that a saved tensor was freed by an earlier walk.", freed),
            "changed": Choice("An error says that a saved tensor was changed in place.", changed),
        },
        _error_of,
        taught,
    )


def _error_of(run: CaseRun, _variables: Mapping[str, Any]) -> str:
    if run.failure is None:
        return "none"
    if FREED_ERROR in run.failure.message:
        return "freed"
    return "changed" if MODIFIED_ERROR in run.failure.message else "another error"


def printed_growth(run: CaseRun) -> int:
    """The bytes that the last epoch added, in a case that prints the list `.held`."""
    *_, before, last = map(int, re.findall(r"\d+", run.printed.rpartition("[")[2]))
    return last - before


def node_states(tensor: torch.Tensor, operation: str) -> list[str]:
    """The state of each node of this operation, such as "Tanh", in the tensor's graph."""
    nodes = read_graph({"result": tensor}, {}).nodes
    return [node.state for node in nodes if node.name.startswith(f"{operation}Backward")]
