"""`explain`: the cause of an autograd fault, in your own lines."""

import sys

from autograder.diagnosing.findings import Finding
from autograder.diagnosing.rules import findings_of
from autograder.errors import UsageError
from autograder.measuring.tracing.tracer import Tracer
from autograder.showing.findings import findings_html, findings_text, notes_html, remarks
from autograder.showing.output import emit


class Explanation:
    def __init__(self, steps: int | None) -> None:
        self.findings: list[Finding] = []
        self._steps = steps

    def __enter__(self) -> "Explanation":
        self._tracer = Tracer(sys._getframe(1), self._steps)
        self._tracer.__enter__()
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        stopped = self._tracer.__exit__(kind, error, None)
        trace = self._tracer.trace
        del self._tracer
        self.findings = findings_of(trace)
        is_unrelated = isinstance(error, Exception) and not trace.explains_exception
        if self.findings or not is_unrelated:
            notes = remarks(trace, error)
            text = "\n\n".join([*notes, findings_text(self.findings)])
            emit(text, {"text/html": notes_html(notes) + findings_html(self.findings)})
        return stopped or trace.explains_exception


def explain(*, steps: int | None = None) -> Explanation:
    """Use as `with explain():` around ordinary code. Afterwards it shows what went wrong, where, and why.

    An autograd error that it has explained ends the block and goes no further; any other is raised as usual.
    `steps` ends the block after that many iterations. The result's `.findings` lists what was found.
    """
    if steps is not None and (type(steps) is not int or steps < 1):
        raise UsageError(f"steps must be a whole number of 1 or more, not {steps!r}")
    return Explanation(steps)
