"""Runs a script under the tracer, in this process."""

import io
import sys
import warnings
from contextlib import redirect_stdout
from dataclasses import dataclass

import torch

from autograder.diagnosing.rules import findings_of
from autograder.measuring.script import as_main, compile_script
from autograder.measuring.tracing.tracer import Tracer


@dataclass
class Run:
    findings: list
    printed: str
    error: str
    explained: bool


def run_script(path, traced=True):
    tracer, printed, error = Tracer(sys._getframe()), io.StringIO(), ""
    modules = set(sys.modules)
    with warnings.catch_warnings(action="ignore"), redirect_stdout(printed), torch.enable_grad():
        torch.manual_seed(0)
        try:
            with as_main(path, []) as namespace, tracer if traced else torch.enable_grad():
                exec(compile_script(path), namespace)
        except Exception as raised:
            error = f"{type(raised).__name__}: {raised}"
    for name in set(sys.modules) - modules:
        if str(vars(sys.modules[name]).get("__file__")).startswith(str(path.parent)):
            del sys.modules[name]
    assert tracer.trace.lapses == []
    return Run(findings_of(tracer.trace), printed.getvalue(), error, tracer.trace.explains_exception)
