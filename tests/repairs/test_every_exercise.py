import re
from collections import Counter
from importlib import import_module
from pathlib import Path

import pytest

from autograder.exercises.catalogue import EXERCISES
from tests.masters import answer, starter
from tests.repairs.attempts import RIGHT, WRONG
from tests.repairs.judge import failures, verdict_of

every_exercise = pytest.mark.parametrize("exercise", EXERCISES)
SHORT = {"epochs": 8}
STARTERS_THAT_RUN = {
    "logistic-loop": {"gradients"},
    "sir-rewrapped": {"gradients"},
    "teacher-leak": {"no retention", "memory", "teacher untouched"},
    "validation-curve": {"memory", "returned values"},
    "gradient-penalty": {"memory"},
    "weighted-tasks": {"no retention"},
    "balanced-tasks": {"no retention"},
    "arm-jacobian": {"gradients", "no retention", "returned values"},
    "capstone-molecule": {"gradients", "no retention", "memory"},
}
# Importing a lesson's own file of attempts adds them to RIGHT and WRONG.
for path in sorted(Path(__file__).parent.glob("attempts_*.py")):
    STARTERS_THAT_RUN |= getattr(import_module(f"tests.repairs.{path.stem}"), "STARTERS_THAT_RUN", {})


def rewritten(pattern, replacement, source):
    result, count = re.subn(pattern, replacement, source, flags=re.MULTILINE)
    assert count
    return result


def failed_apart_from_budget(verdict):
    """Whatever is kept also raises the peak, which may take it over an exercise's budget."""
    return set(failures(verdict)) - {"budget"}


@every_exercise
def test_the_starter_fails(exercise):
    failed = set(failures(verdict_of(exercise, starter(exercise), **SHORT)))
    if exercise in STARTERS_THAT_RUN:
        assert failed == STARTERS_THAT_RUN[exercise]
    else:
        assert "runs" in failed or "no retention" in failed


@every_exercise
def test_the_answer_passes_when_it_also_keeps_every_loss(exercise):
    kept = []
    source = rewritten(r"^( +)(.+)\.backward\(\)$|(?<=grad\()(loss)", r"\1keep(\2\3)", answer(exercise))
    source = re.sub(r"^ +keep\(.*", r"\g<0>.backward()", source, flags=re.MULTILINE)
    names = {"keep": lambda loss: kept.append(loss.detach()) or loss}
    verdict = verdict_of(exercise, source, names, seed=5, **SHORT)
    assert failures(verdict) == {} and verdict.passed and kept


@every_exercise
def test_retain_graph_fails_on_retention_alone(exercise):
    source = rewritten(
        r"(\.backward\(|grad\(loss, parameters)\)", r"\1, retain_graph=True)", answer(exercise)
    )
    assert failed_apart_from_budget(verdict_of(exercise, source.replace("(, ", "("), **SHORT)) == {
        "no retention"
    }


@every_exercise
def test_a_leak_fails_on_memory_alone(exercise):
    source = rewritten(r"optimizer\.step\(\)", r"\g<0>; kept.append(torch.ones(256, 64))", answer(exercise))
    assert failed_apart_from_budget(verdict_of(exercise, source, {"kept": []}, **SHORT)) == {"memory"}


@every_exercise
def test_gradients_that_are_never_cleared_fail(exercise):
    source = rewritten(r"\w*optimizer\.zero_grad\(\)", "pass", answer(exercise))
    assert "gradients" in failures(verdict_of(exercise, source, **SHORT))


@pytest.mark.parametrize(("exercise", "source"), RIGHT, ids=[attempt[0] for attempt in RIGHT])
def test_another_right_repair_passes(exercise, source):
    verdict = verdict_of(exercise, source, seed=11, size=101, epochs=9)
    assert failures(verdict) == {} and verdict.passed


@pytest.mark.parametrize(
    ("exercise", "check", "words", "source"), WRONG, ids=[f"{a[0]}: {a[2]}" for a in WRONG]
)
def test_a_tempting_wrong_repair_fails_for_its_own_reason(exercise, check, words, source):
    failed = failures(verdict_of(exercise, source))
    assert words in failed.get(check, ""), failed


def test_every_exercise_has_attempts_of_its_own():
    assert {attempt[0] for attempt in RIGHT} == set(EXERCISES)
    wrong = Counter(attempt[0] for attempt in WRONG)
    assert [exercise for exercise in EXERCISES if wrong[exercise] < 2] == []


@pytest.mark.cuda
@every_exercise
def test_on_cuda_the_answer_passes_and_the_starter_fails(exercise):
    verdict = verdict_of(exercise, answer(exercise), device="cuda")
    assert failures(verdict) == {} and verdict.memory.device.startswith("CUDA")
    assert not verdict_of(exercise, starter(exercise), device="cuda").passed
