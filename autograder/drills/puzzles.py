"""A program, what happens when it runs, and why."""

import linecache
from dataclasses import dataclass
from typing import Literal

import torch

from autograder.diagnosing.findings import Finding
from autograder.diagnosing.rules import findings_of
from autograder.diagnosing.run import trace_of
from autograder.diagnosing.soundness import why_it_ran
from autograder.measuring.cases import run_case
from autograder.measuring.isolation import isolated

Outcome = Literal["success", "error"]
_FILE = "<drill>"


@dataclass(frozen=True)
class Puzzle:
    idea: str
    code: str
    outcome: Outcome


@dataclass(frozen=True)
class Reason:
    summary: str  # why it ran; empty if it raised
    findings: list[Finding]


def outcome_of(code: str) -> Outcome:
    return "error" if run_case(lambda: _run(code)).failure else "success"


def reason_for(puzzle: Puzzle) -> Reason:
    linecache.cache[_FILE] = (len(puzzle.code), None, puzzle.code.splitlines(keepends=True), _FILE)
    with isolated(0, torch.float32, torch.device("cpu")):
        trace = trace_of(lambda: _run(puzzle.code))
    return Reason(why_it_ran(trace) if puzzle.outcome == "success" else "", findings_of(trace))


def _run(code: str) -> None:
    exec(compile(code, _FILE, "exec"), {})
