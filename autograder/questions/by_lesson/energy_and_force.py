"""Lesson 5."""

from collections.abc import Mapping
from typing import Any

import torch

from autograder.measuring.cases import CaseRun
from autograder.questions.base import Choice, Question
from autograder.questions.error_kinds import error_choices, kind_of_error


def _call_that_raises(run: CaseRun, _variables: Mapping[str, Any]) -> str:
    if run.failure is None:
        return "neither"
    return "backward" if ".backward(" in run.failure.where else "grad"


def _inputs_against_r(_run: CaseRun, variables: Mapping[str, Any]) -> str:
    r = variables["r"]
    if not torch.equal(variables["inputs"], r):
        return "stale"
    # The true energy was computed from the distances before training.
    return "neither moves" if torch.equal(1 / r, variables["E"]) else "both move"


def _runs_that_learn_the_force(run: CaseRun, _variables: Mapping[str, Any]) -> str:
    if run.failure:
        return "error"
    with_graph, without_graph, no_term = (float(line.split()[-1]) for line in run.printed.splitlines())
    if with_graph > no_term / 2:
        return "all"
    return "first two" if without_graph < no_term / 2 else "first"


QUESTIONS = [
    Question(
        id="two-walks-an-epoch",
        prompt="Each epoch of `fit` has two walks. Does one of them raise an error?",
        choices={
            "neither": Choice(
                "No: `inputs` has the same values as in case 5.1.",
                "The values are the same, but the graph is not. `1 * r` adds a node that saves a tensor, "
                "and all epochs share that node.",
            ),
            "grad": Choice(
                "Yes, `grad`.",
                "`loss.backward()` spends the shared node in step 0, and `grad` is the next walk there.",
            ),
            "backward": Choice(
                "Yes, `loss.backward()`, which has no `retain_graph=True`.",
                "That call frees the saved tensor, but the error comes from the next walk that needs it. "
                "`retain_graph=True` does not help a walk that arrives too late.",
            ),
        },
        truth=_call_that_raises,
        taught="grad",
    ),
    Question(
        id="force-of-plain-input",
        prompt="Is there an error, and which one?",
        choices=error_choices(
            {
                "none": "The weights require grad, but the force is a derivative with respect to `r`. "
                "Autograd recorded no path to `r`.",
                "freed": "`1 * r` is still before the loop. But it makes no node: `r` does not require grad.",
                "no graph": "`grad` must differentiate with respect to `r`, which does not require grad.",
            }
        ),
        truth=kind_of_error,
        taught="no graph",
    ),
    Question(
        id="inputs-under-retain-graph",
        prompt="In case 4.3, this flag hid a stale result. Is `inputs` still equal to `1 * r` at the end?",
        choices={
            "stale": Choice(
                "No: training changes `r`, and `inputs` keeps its old values.",
                "The walks reach `r`, but the optimizer does not hold it. So `r` never changes.",
            ),
            "neither moves": Choice(
                "Yes: neither of them changes.",
                "`inputs` depends on no weight, so it stays right while the model learns.",
            ),
            "both move": Choice(
                "Yes: training changes `r`, and the kept graph updates `inputs`.",
                "A graph never computes its result again. And `r` stays: it is not in the optimizer.",
            ),
        },
        truth=_inputs_against_r,
        taught="neither moves",
    ),
    Question(
        id="three-force-runs",
        prompt="Which runs end with the smallest force error?",
        choices={
            "all": Choice(
                "All three are about equal: learning the energy teaches its slope just as well.",
                "A curve can be close to the right values and still have the wrong slope. "
                "Compare the first run with the third.",
            ),
            "first two": Choice(
                "The first two, which have the force term in their loss.",
                "A term trains the model only if it has a graph. In the second run, `F_pred` has none.",
            ),
            "first": Choice(
                "Only the first.", "Only there does a gradient flow from the force term to the weights."
            ),
            "error": Choice(
                "An error stops one of the runs.",
                "The energy term always gives the loss a graph, and `retain_graph=True` keeps it usable.",
            ),
        },
        truth=_runs_that_learn_the_force,
        taught="first",
    ),
]
