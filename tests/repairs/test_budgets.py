"""Lesson 13's budgets: their figures, their margins, and the task that is not a loop."""

import re

import pytest
import torch

from autograder.exercises.budget import peak_of, within_budget
from autograder.judging.repair import Settings
from autograder.judging.task import judge_task
from autograder.tasks.catalogue import TASKS
from tests.masters import answer, edit, lesson_names, run_cell, starter
from tests.repairs.attempts_budget import STARTERS_THAT_RUN, WAVELETS_RIGHT, WAVELETS_WRONG
from tests.repairs.judge import failures, verdict_of

WAVELET = "lean-wavelet"


def wavelet_verdict(source, seed=0):
    written = run_cell(source, lesson_names("13-a-memory-budget"))["Wavelet"]
    return judge_task(TASKS[WAVELET], written, Settings(seed=seed))


def percentages(name, source):
    """The peak and the budget, as the report states them. The smallest size leaves the least room."""
    verdict = wavelet_verdict(source) if name == WAVELET else verdict_of(name, source, size=16, epochs=8)
    (message,) = (check.message for check in verdict.checks if check.name == "budget")
    return map(int, re.findall(r"(\d+)%", message))


def test_the_peak_counts_what_is_alive_together():
    def compute():
        torch.empty(1000) + torch.empty(1000)
        torch.empty(2000)

    assert peak_of(compute, times=2) == 3 * 4000


def test_the_report_states_the_peak_the_ratio_and_the_budget():
    fits, over = (within_budget(peak, 4_000_000, 0.5, "Save less.") for peak in (2_000_000, 3_000_000))
    assert fits.passed and "Save less" not in fits.message and not over.passed
    assert over.message == (
        "The peak is 3.00 MB, which is 75% of the plain version's 4.00 MB. "
        "The budget is 50%, or 2.00 MB. Save less."
    )


@pytest.mark.parametrize("name", [*STARTERS_THAT_RUN, WAVELET])
def test_the_starter_is_the_plain_version_and_the_budget_has_room_on_both_sides(name):
    (plain, budget), (repaired, _) = (percentages(name, version(name)) for version in (starter, answer))
    assert 95 <= plain <= 105 and 1.3 * repaired < budget < plain / 1.3


def test_a_float32_loop_is_held_to_a_float32_budget():
    name = "large-validation-set"
    convert = "model.float(); inputs, targets = inputs.float(), targets.float()"
    source = edit(starter(name), "curve = []", f"curve = []; {convert}", "_inputs),", "_inputs.float()),")
    verdict = verdict_of(name, source, epochs=8)
    assert verdict.dtype == torch.float32 and re.search(r"is (9\d|10\d)%", failures(verdict)["budget"])


def test_validation_losses_may_be_returned_as_tensors():
    name = "large-validation-set"
    in_slices = "torch.cat([model(rows).detach() for rows in validation_inputs.split(100)])"
    assert verdict_of(name, edit(starter(name), "model(validation_inputs)", in_slices, ".item()", "")).passed


def test_a_loop_that_never_steps_has_no_peak_to_judge():
    name = "tagged-documents"
    verdict = verdict_of(name, edit(answer(name), "optimizer.step()", "pass"), epochs=8)
    assert [(check.passed, check.judged) for check in verdict.checks if check.name == "budget"] == [
        (False, False)
    ]


def test_the_wavelets_starter_fails_on_its_budget_alone():
    assert set(failures(wavelet_verdict(starter(WAVELET)))) == {"budget"}


@pytest.mark.parametrize("attempt", WAVELETS_RIGHT)
def test_another_right_wavelet_passes(attempt):
    verdict = wavelet_verdict(WAVELETS_RIGHT[attempt], seed=11)
    assert failures(verdict) == {} and verdict.passed


@pytest.mark.parametrize(("check", "words", "source"), WAVELETS_WRONG, ids=[a[1] for a in WAVELETS_WRONG])
def test_a_tempting_wrong_wavelet_fails_for_its_own_reason(check, words, source):
    failed = failures(wavelet_verdict(source))
    assert words in failed.get(check, ""), failed
