"""Each faulty script is located, each sound one passes in silence, and watching changes no result."""

from pathlib import Path

import pytest

from autograder.explaining.families import KINDS
from tests.explain.corpus import FAULTY, SCRIPTS
from tests.explain.running import run_source
from tests.explain.verdicts import assert_cleared, assert_located

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("script", [script for script in FAULTY if not script.gap], ids=str)
def test_a_fault_is_located(script):
    run = assert_located(script)
    # An in-place error adds the change itself, after its deeper cause.
    # A freeze that reaches the trained network adds the second name that let it.
    besides = "copy-shares-memory" if script.kind == "no-graph" else "step-before-backward"
    assert {finding.kind for finding in run.findings} <= {script.kind, besides}
    assert run.report.is_explained == bool(run.error)


@pytest.mark.parametrize("script", [script for script in FAULTY if script.gap], ids=str)
def test_a_fault_out_of_sight_leaves_a_gap(script):
    assert any(script.gap in gap for gap in run_source(script.broken).report.checked.gaps)


@pytest.mark.parametrize("script", SCRIPTS, ids=str)
def test_a_sound_or_repaired_script_has_no_finding(script):
    assert_cleared(script, compare_output=script.kind == "sound")


@pytest.mark.thorough
@pytest.mark.parametrize("script", FAULTY, ids=str)
def test_a_faulty_script_does_the_same_unwatched(script):
    watched, plain = run_source(script.broken), run_source(script.broken, watched=False)
    assert (watched.printed, watched.error) == (plain.printed, plain.error)


@pytest.mark.parametrize("kind", KINDS.values(), ids=lambda kind: kind.name)
def test_a_kind_has_a_lesson_a_row_in_the_manual_and_a_script_that_follows_its_advice(kind):
    assert (ROOT / "source" / kind.lesson).is_dir()
    assert f"| `{kind.name}` |" in (ROOT / "docs" / "explain.md").read_text()
    assert any(script.advice for script in FAULTY if script.kind == kind.name)


def test_each_script_has_a_name_of_its_own_and_a_known_kind():
    assert len({script.name for script in SCRIPTS}) == len(SCRIPTS)
    assert {script.kind for script in FAULTY} == KINDS.keys()
