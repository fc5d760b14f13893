"""Lesson 10's practice task, in which `retain_graph=True` is right on every call but the last."""

import re

import pytest

from autograder.judging.repair import Settings
from autograder.judging.task import judge_task
from autograder.tasks.catalogue import TASKS
from tests.masters import edit, lesson_names, master, run_cell

LESSON = "10-when-retain-graph-is-right"
STARTER, SHOWN = (cell.source for cell in master(LESSON).cells if "def saliency_maps" in cell.source)
(ANSWER,) = re.findall(r"```python\n(.*?)```", SHOWN, re.DOTALL)
FLAG = "retain_graph=count < len(classes)"
ONE_BATCHED_CALL = """
def saliency_maps(model, image, classes):
    return grad(model(image)[classes], image, torch.eye(len(classes)), is_grads_batched=True)[0]
"""
THROUGH_DOT_GRAD = edit(
    ANSWER,
    f"(slope,) = grad(scores[label], image, {FLAG})",
    f"image.grad = None; scores[label].backward({FLAG}); slope = image.grad.clone()",
)


def failures(source):
    answer = run_cell(source, lesson_names(LESSON))["saliency_maps"]
    verdict = judge_task(TASKS["saliency-maps"], answer, Settings())
    return {check.name: check.message for check in verdict.checks if not check.passed}


def test_the_starter_meets_the_freed_graph():
    assert "a second time" in failures(STARTER)["runs"]


@pytest.mark.parametrize(
    "source", [ANSWER, ONE_BATCHED_CALL, THROUGH_DOT_GRAD], ids=["shown", "batched", "backward"]
)
def test_a_right_answer_passes(source):
    assert failures(source) == {}


WRONG = {
    "retains on every call": (edit(ANSWER, FLAG, "retain_graph=True"), "nothing kept"),
    "is off by one": (edit(ANSWER, "count <", "count <="), "nothing kept"),
    "assumes three classes": (edit(ANSWER, "len(classes)", "3"), "runs"),
    "runs the model again": (edit(STARTER, "scores[label]", "model(image)[label]"), "model runs"),
    "adds the maps up": (edit(THROUGH_DOT_GRAD, "image.grad = None; ", ""), "maps"),
    "sorts the classes": (edit(ANSWER, "enumerate(classes", "enumerate(sorted(classes)"), "maps"),
    "creates graphs": (edit(ANSWER, "retain_graph", "create_graph"), "maps"),
    "returns nothing": (edit(ANSWER, "return maps", "pass"), "maps"),
    "returns numbers": (edit(ANSWER, "append(slope)", "append(slope.sum().item())"), "maps"),
}


@pytest.mark.parametrize("fault", WRONG)
def test_a_wrong_answer_fails_only_the_check_for_its_fault(fault):
    source, name = WRONG[fault]
    assert list(failures(source)) == [name]
