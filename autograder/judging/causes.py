"""Asks the diagnosis engine why a repair failed."""

from autograder.console import say
from autograder.diagnosing.findings import Finding
from autograder.diagnosing.gradients import explain_cut
from autograder.diagnosing.reuse import explain_kept
from autograder.diagnosing.rules import findings_of
from autograder.diagnosing.run import trace_of
from autograder.errors import Unsupported
from autograder.exercises.catalogue import find_exercise
from autograder.internals.placement import CPU
from autograder.judging import gradients
from autograder.judging.calls import RETENTION
from autograder.judging.repair import Verdict
from autograder.judging.runs import Loop, Runner, Settings
from autograder.measuring.deadline import run_with_deadline
from autograder.measuring.tracing.facts import Trace

_MOST_FINDINGS = 2


def find_causes(verdict: Verdict, train: Loop, settings: Settings) -> list[Finding]:
    """Runs the loop once more, so that tracing can have no effect on the grade."""
    if verdict.passed or not verdict.ended:
        return []
    runner = Runner(find_exercise(verdict.exercise), train, settings)
    try:
        with runner.fixtures(verdict.dtype, CPU) as (exercise, _):
            arguments = exercise.arguments()
            trace = trace_of(lambda: run_with_deadline(lambda: train(*arguments), settings.timeout))
    except Unsupported as error:
        say(f"There is no diagnosis: {error}")
        return []
    except KeyboardInterrupt:
        raise
    except BaseException:  # the loop's own way out, which the report has named already
        return []
    findings = [finding for finding in findings_of(trace) if _bears_on(finding, verdict)]
    return (findings or _against_the_intent(trace, verdict))[:_MOST_FINDINGS]


def _against_the_intent(trace: Trace, verdict: Verdict) -> list[Finding]:
    """The engine accepts a frozen encoder, and a retained graph that is used. An exercise may not."""
    faults = {check.name: check.message for check in verdict.checks if not check.passed}
    blamed = faults.get(gradients.NAME, "")
    cuts = [cut for cut in trace.frozen if any(name.strip("`") in blamed for name in cut.starved)]
    kept = trace.kept_for if RETENTION in faults else []
    return [*map(explain_cut, cuts[:1]), *map(explain_kept, kept[:1])]


def _bears_on(finding: Finding, verdict: Verdict) -> bool:
    # The engine has to guess at intent. Here it is known: with right gradients, a cut is what was asked for.
    gradients_hold = any(check.name == gradients.NAME and check.passed for check in verdict.checks)
    return not (gradients_hold and finding.kind == "graph-cut")
