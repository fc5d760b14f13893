"""Each broken script is located, each sound one passes in silence, and tracing changes no result."""

import json
from pathlib import Path

import pytest

from autograder.diagnosing.findings import KINDS
from tests.explain.corpus import read_scripts
from tests.explain.running import run_script

FIELD = Path(__file__).parent / "field"
SCRIPTS = read_scripts()


def traced_and_unchanged(path):
    run, plain = run_script(path), run_script(path, traced=False)
    assert (run.printed, run.error) == (plain.printed, plain.error)
    return run


@pytest.mark.parametrize("case", sorted(FIELD.glob("*/case.json")), ids=lambda path: path.parent.name)
def test_a_field_fault_is_located(case):
    run = traced_and_unchanged(case.with_name("broken.py"))
    (finding,) = run.findings
    assert finding.line in json.loads(case.read_text())["culprit_lines"]
    assert run.explained == bool(run.error)


@pytest.mark.parametrize(
    "path",
    sorted([*FIELD.glob("*/fixed.py"), *FIELD.glob("healthy/*.py")]),
    ids=lambda path: str(path.relative_to(FIELD)),
)
def test_a_sound_field_script_has_no_finding(path):
    run = run_script(path)
    assert (run.findings, run.error) == ([], "")


@pytest.mark.parametrize(
    "script", [s for s in SCRIPTS if s.kind != "healthy"], ids=lambda script: script.name
)
def test_a_fault_is_located_and_its_repair_clears_it(script, tmp_path):
    (tmp_path / "broken.py").write_text(script.broken)
    (tmp_path / "fixed.py").write_text(script.fixed)
    broken, fixed = run_script(tmp_path / "broken.py"), run_script(tmp_path / "fixed.py")
    assert broken.findings[0].line in script.culprits
    assert broken.findings[0].kind == script.kind
    # An in-place error adds the change itself, after its deeper cause.
    assert {finding.kind for finding in broken.findings} <= {script.kind, "step-before-backward"}
    assert broken.explained == bool(broken.error)
    assert (fixed.findings, fixed.error) == ([], "")


@pytest.mark.parametrize(
    "script", [s for s in SCRIPTS if s.kind == "healthy"], ids=lambda script: script.name
)
def test_a_sound_script_has_no_finding(script, tmp_path):
    (tmp_path / "sound.py").write_text(script.fixed)
    run = traced_and_unchanged(tmp_path / "sound.py")
    assert (run.findings, run.error) == ([], "")


def test_every_kind_has_a_script_a_lesson_and_a_row_in_the_manual():
    root = Path(__file__).parents[2]
    assert {script.kind for script in SCRIPTS} == {*KINDS, "healthy"}
    manual = (root / "docs" / "explain.md").read_text()
    for kind, (_, lesson) in KINDS.items():
        assert f"| `{kind}` |" in manual
        assert (root / "source" / lesson).is_dir()
