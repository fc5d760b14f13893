"""Diagnoses a function call."""

import io
import sys
import warnings
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout

from autograder.diagnosing.findings import Finding
from autograder.diagnosing.rules import findings_of
from autograder.errors import Unsupported
from autograder.measuring.tracing.facts import Trace
from autograder.measuring.tracing.tracer import Tracer


class _Nowhere(io.StringIO):
    def write(self, text: str) -> int:
        return len(text)


def diagnose(action: Callable[[], object]) -> list[Finding]:
    """Runs `action` in silence, and swallows any Exception that it raises."""
    return findings_of(trace_of(action))


def trace_of(action: Callable[[], object]) -> Trace:
    tracer = Tracer(sys._getframe())
    with warnings.catch_warnings(action="ignore"), redirect_stdout(_Nowhere()), redirect_stderr(_Nowhere()):
        try:
            with tracer:
                action()
        except Unsupported:
            raise
        except Exception:
            pass  # the trace has it
    return tracer.trace
