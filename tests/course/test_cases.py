"""The threads' 42 cases, against outcomes recorded apart from the lessons."""

import json
from functools import cache

import pytest
import torch

from autograder.cli import main
from autograder.course.lessons import lessons
from autograder.measuring.cases import run_case
from tests.masters import lesson_names

FREED, IN_PLACE, NO_GRAPH = "a second time", "inplace operation", "does not have a grad_fn"
ERRORS = {
    "ode-state-in-init": (FREED, 1),
    "mul-twice": (FREED, 1),
    "div-twice": (FREED, 1),
    "chain-mul": (FREED, 1),
    "inplace-after-mul": (IN_PLACE, 0),
    "teacher-before-loop": (FREED, 1),
    "teacher-frozen-then-trained": (NO_GRAPH, 0),
    "features-before-loop": (FREED, 1),
    "features-retain-false": (FREED, 1),
    "features-retain-deep": (IN_PLACE, 1),
    "force-inputs-scaled": (FREED, 1),
    "force-target-attached": (FREED, 0),
    "loss-from-loss": (FREED, 1),
}
# Each with the evidence that it must print.
SUCCESSES = {
    "logistic-fresh-graph": "step 2",
    "weights-survive-backward": "equal after backward: True; after the step: False",
    "ode-state-stale": "S is 0.53; the solver starts from 0.50",
    "parameter-to-device": "parameters: ['same']",
    "sir-rewrapped-rhs": "S.grad None   beta.grad None   gamma.grad None",
    "sir-rewrapped-state": (
        "S.grad None   beta.grad -0.5961   gamma.grad 2.9083   loss 7.4195\n"
        "S.grad None   beta.grad -0.6962   gamma.grad 11.5022   loss 8.7388\n"
        "S.grad None   beta.grad -1.0248   gamma.grad 17.9899   loss 15.6819\n"
    ),
    "sir-repaired": "S.grad -0.1161   beta.grad -0.5961   gamma.grad 2.9083",
    "add-twice": "x.grad: tensor(2.)",
    "add-grad-twice": "x.grad: None",
    "sub-twice": "tensor(2.)",
    "chain-add": "tensor(2.)",
    "inplace-after-add": "tensor(2.)",
    "teacher-in-loop": "teacher 1.39",
    "teacher-detached": "teacher None",
    "teacher-retain-graph": "epoch: 0 bytes",
    "teacher-create-graph": ("epoch: 9200 bytes", "epoch: 8804 bytes"),
    "teacher-no-grad": "norm: 0.",
    "teacher-frozen": "False",
    "features-retain-true": "present ones: 0.9",
    "features-no-grad": "moved by 0.000",
    "features-recomputed": "moved by 0.3",
    "force-inputs-alias": "step 2",
    "force-inputs-cloned": "step 2",
    "alias-or-copy": "alias: 100.00, copy: 0.95\nr after backward: 0.95",
    "energy-only-plain-input": "step 2",
    "energy-only-no-grad": "step 2",
    "force-retain-graph": "step 2",
    "force-without-create-graph": "1: force error 2.1e-02\ncreate_graph=True, weight=0: force error 2.1e-02",
    "force-recomputed": "step 2",
}


@cache
def run(case_id):
    lesson, case = next((x, case) for x in lessons() for case in x.cases if case.id == case_id)
    return run_case(lesson_names(lesson.id)[case.function])


@pytest.mark.parametrize("case", ERRORS)
def test_a_case_raises_the_right_error_at_the_right_step(case):
    words, step = ERRORS[case]
    assert words in run(case).failure.message and run(case).step == step


@pytest.mark.parametrize("case", SUCCESSES)
def test_a_case_succeeds_and_shows_its_evidence(case):
    by_release = SUCCESSES[case] if isinstance(SUCCESSES[case], tuple) else [SUCCESSES[case]]
    assert run(case).failure is None and any(evidence in run(case).printed for evidence in by_release)
    assert torch.get_default_dtype() == torch.float32


def test_the_command_reports_every_case(tmp_path):
    assert main(["cases", "--json", str(tmp_path / "cases.json")]) == 0
    observed = {row.pop("id"): row for row in json.loads((tmp_path / "cases.json").read_text())}
    expected = {case: {"outcome": "error", "step": step} for case, (_, step) in ERRORS.items()}
    expected |= {case: {"outcome": "success", "step": None} for case in SUCCESSES}
    assert len(expected) == 42 and expected.items() <= observed.items()


def test_the_command_says_when_pytorch_behaves_otherwise(monkeypatch, capsys):
    first_lesson = lessons()[:1]
    monkeypatch.setattr("autograder.course.lessons.lessons", lambda: first_lesson)
    monkeypatch.setattr(
        torch.Tensor, "backward", lambda loss: torch.autograd.backward(loss, retain_graph=True)
    )
    assert main(["cases"]) == 1
    assert "success   (taught: error at step 1)" in capsys.readouterr().out
