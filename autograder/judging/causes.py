"""Asks the diagnosis engine why a repair failed."""

from autograder.console import say
from autograder.diagnosing.findings import Finding
from autograder.diagnosing.run import diagnose
from autograder.errors import Unsupported
from autograder.exercises.catalogue import find_exercise
from autograder.internals.placement import CPU
from autograder.judging import gradients
from autograder.judging.repair import Verdict
from autograder.judging.runs import Loop, Runner, Settings
from autograder.measuring.deadline import run_with_deadline

_MOST_FINDINGS = 2


def find_causes(verdict: Verdict, train: Loop, settings: Settings) -> list[Finding]:
    """Runs the loop once more, so that tracing can have no effect on the grade."""
    if verdict.passed or not verdict.ended:
        return []
    runner = Runner(find_exercise(verdict.exercise), train, settings)
    try:
        with runner.fixtures(verdict.dtype, CPU) as (exercise, _):
            arguments = exercise.arguments()
            findings = diagnose(lambda: run_with_deadline(lambda: train(*arguments), settings.timeout))
    except Unsupported as error:
        say(f"There is no diagnosis: {error}")
        return []
    except KeyboardInterrupt:
        raise
    except BaseException:  # the loop's own way out, which the report has named already
        return []
    return [finding for finding in findings if _bears_on(finding, verdict)][:_MOST_FINDINGS]


def _bears_on(finding: Finding, verdict: Verdict) -> bool:
    # The engine has to guess at intent. Here it is known: with right gradients, a cut is what was asked for.
    gradients_hold = any(check.name == gradients.NAME and check.passed for check in verdict.checks)
    return not (gradients_hold and finding.kind == "graph-cut")
