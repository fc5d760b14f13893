"""Right and wrong answers to lesson 14's custom Function."""

import pytest

from autograder.judging.repair import Settings
from autograder.judging.task import judge_task
from autograder.tasks.catalogue import TASKS
from tests.masters import answer, edit, lesson_names, run_cell, starter
from tests.repairs.judge import failures

TASK = "unit-length"
SAVE, READ = "ctx.save_for_backward(unit, length)", "unit, length = ctx.saved_tensors"
ATTEMPTS = {
    "the answer": (answer, (), set()),
    "the input saved, and the rest computed again": (
        answer,
        (
            *(SAVE, "ctx.save_for_backward(rows)"),
            *(READ, "(rows,) = ctx.saved_tensors; length = rows.norm(dim=1)[:, None]; unit = rows / length"),
        ),
        set(),
    ),
    "a copy saved": (answer, (SAVE, "ctx.save_for_backward(unit.clone(), length)"), set()),
    "the starter": (starter, (), {"changes in place", "memory"}),
    "a detached output on ctx": (
        answer,
        (SAVE, "ctx.kept = unit.detach(), length", "ctx.saved_tensors", "ctx.kept"),
        {"changes in place", "memory"},
    ),
    "a copy on ctx": (starter, ("return ctx.unit", "return ctx.unit.clone()"), {"memory"}),
    "the lengths left on ctx": (
        answer,
        (
            SAVE,
            "ctx.save_for_backward(unit); ctx.n = length",
            READ,
            "(unit,), length = ctx.saved_tensors, ctx.n",
        ),
        {"memory"},
    ),
    "a copy freed by hand": (
        answer,
        (SAVE, "ctx.kept = [unit.clone(), length]", READ, "unit, length = ctx.kept; del ctx.kept"),
        {"kept graph"},
    ),
    "saved past the version counter": (
        answer,
        ("(unit, length)", "(unit.data, length)"),
        {"changes in place"},
    ),
    "kept on the class": (starter, ("ctx.", "UnitLength."), {"results"}),
    "read in the wrong order": (answer, (READ, "length, unit = ctx.saved_tensors"), {"results"}),
    "another output": (answer, ("return unit", "return rows * 1"), {"results"}),
    "an old name in backward": (answer, ("along * unit", "along * ctx.unit"), {"runs"}),
    "no Function": (answer, ("(torch.autograd.Function)", ""), {"runs"}),
}


@pytest.mark.parametrize("name", ATTEMPTS)
def test_an_attempt_fails_exactly_its_own_checks(name):
    base, edits, failing = ATTEMPTS[name]
    defined = run_cell(edit(base(TASK), *edits), lesson_names("14-no-error-still-wrong"))["UnitLength"]
    verdict = judge_task(TASKS[TASK], defined, Settings(seed=3))
    assert set(failures(verdict)) == failing and verdict.passed == (not failing)
