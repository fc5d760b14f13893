"""Asks the diagnosis engine why a repair failed."""

from contextlib import suppress

import torch

from autograder.diagnosing.findings import Finding
from autograder.diagnosing.run import diagnose
from autograder.exercises.catalogue import find_exercise
from autograder.judging import gradients
from autograder.judging.repair import Loop, Settings, Verdict
from autograder.measuring.deadline import Stopped, run_with_deadline
from autograder.measuring.isolation import isolated
from autograder.measuring.memory import choose_device

_MOST_FINDINGS = 2


def find_causes(verdict: Verdict, train: Loop, settings: Settings) -> list[Finding]:
    """Runs the loop a second time, so that tracing can have no effect on the grade."""
    if verdict.passed or not verdict.ended:
        return []
    with (
        isolated(settings.seed, torch.float64, choose_device(settings.device)),
        suppress(Stopped, SystemExit),
    ):
        exercise = find_exercise(verdict.exercise)(settings.size, settings.epochs)
        findings = diagnose(lambda: run_with_deadline(lambda: train(*exercise.arguments()), settings.timeout))
        return [finding for finding in findings if _bears_on(finding, verdict)][:_MOST_FINDINGS]
    return []


def _bears_on(finding: Finding, verdict: Verdict) -> bool:
    # The engine has to guess at intent. Here it is known: with right gradients, a cut is what was asked for.
    gradients_hold = any(check.name == gradients.NAME and check.passed for check in verdict.checks)
    return not (gradients_hold and finding.kind == "graph-cut")
