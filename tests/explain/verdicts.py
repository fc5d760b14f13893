"""What every script must get, on any device."""

from tests.explain.running import run_source


def assert_located(script):
    run = run_source(script.broken)
    first = run.findings[0]
    assert (first.kind, run.own_errors) == (script.kind, [])
    assert first.line in script.culprits
    assert script.advice.lower() in first.fix.lower()
    return run


def assert_cleared(script, compare_output):
    run = run_source(script.fixed)
    assert (run.findings, run.error, run.own_errors) == ([], "", [])
    if compare_output:
        assert run.printed == run_source(script.fixed, watched=False).printed
