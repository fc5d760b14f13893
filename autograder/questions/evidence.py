"""Reads true answers out of a case's run, for the kinds of question that several lessons ask."""

import re

import torch

from autograder.measuring.cases import CaseRun
from autograder.measuring.graph import read_graph
from autograder.questions.base import Question
from autograder.questions.error_kinds import error_choices, kind_of_error


def which_error(question_id: str, taught: str, *, none: str, freed: str, changed: str) -> Question:
    """Takes the reply to each choice. One choice is "none", so that asking gives no prediction away."""
    choices = error_choices({"none": none, "freed": freed, "changed": changed})
    return Question(
        question_id, "If this case raises an error, which one is it?", choices, kind_of_error, taught
    )


def printed_growth(run: CaseRun) -> int:
    """The bytes that the last epoch added, in a case that prints the list `.held`."""
    *_, before, last = map(int, re.findall(r"\d+", run.printed.rpartition("[")[2]))
    return last - before


def node_states(tensor: torch.Tensor, operation: str) -> list[str]:
    """The state of each node of this operation, such as "Tanh", in the tensor's graph."""
    nodes = read_graph({"result": tensor}, {}).nodes
    return [node.state for node in nodes if node.name.startswith(f"{operation}Backward")]
