"""From a trace to findings, root cause first."""

from collections.abc import Callable
from typing import Any

from autograder.diagnosing import changes, gradients, memory, reuse
from autograder.diagnosing.findings import Finding
from autograder.measuring.tracing import facts

_RULES: dict[type, Callable[[Any], Finding | None]] = {
    facts.Reuse: reuse.explain_reuse,
    facts.Overwrite: changes.explain_overwrite,
    facts.LeafWrite: changes.explain_leaf_write,
    facts.Cut: gradients.explain_cut,
    facts.NeverRecorded: gradients.explain_never_recorded,
    facts.NonLeaf: gradients.explain_non_leaf,
    facts.StaleOptimizer: gradients.explain_stale_optimizer,
    facts.Uncleared: gradients.explain_uncleared,
    facts.Discarded: gradients.explain_discarded,
    facts.Hoard: memory.explain_hoard,
    facts.GradientCycle: memory.explain_cycle,
    facts.NeedlessRetention: memory.explain_needless_retention,
}


def findings_of(trace: facts.Trace) -> list[Finding]:
    """One finding a line: the first is the cause, and the others follow from it."""
    by_line: dict[tuple[str, int], Finding] = {}
    for fact in (*trace.fatal, *trace.silent):
        if finding := _RULES[type(fact)](fact):
            by_line.setdefault((finding.file, finding.line), finding)
    return list(by_line.values())
