"""Runs a script under a watch, in this process."""

import io
import linecache
import sys
import tempfile
import warnings
from contextlib import nullcontext, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import torch
from torch.distributed import destroy_process_group

from autograder.explaining.report import Report
from autograder.explaining.silent import watch_silently
from autograder.explaining.watch import Watch
from autograder.measuring.script import as_main, compile_script

_ENDED_GROUPS = []


@dataclass
class Run:
    report: Report
    printed: str
    error: str

    @property
    def findings(self):
        return list(self.report.findings)

    @property
    def own_errors(self):
        return [gap for gap in self.report.checked.gaps if "could not be followed" in gap]


def _end_group_and_keep_it():
    # PyTorch can deadlock if DDP drops the last reference to a Gloo group just after a backward call.
    _ENDED_GROUPS.append(torch.distributed.group.WORLD)
    destroy_process_group()


@patch("torch.distributed.destroy_process_group", _end_group_and_keep_it)
def run_source(source, watched=True, steps=None):
    watch, printed, error = Watch(sys._getframe(), steps), io.StringIO(), ""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "script.py")
        path.write_text(source)
        with warnings.catch_warnings(action="ignore"), redirect_stdout(printed), torch.enable_grad():
            torch.manual_seed(0)
            try:
                with as_main(path, []) as namespace, watch if watched else nullcontext():
                    exec(compile_script(path), namespace)
            except Exception as raised:
                error = f"{type(raised).__name__}: {raised}"
        linecache.cache.pop(str(path), None)
    return Run(watch.report, printed.getvalue(), error)


def diagnose(action):
    return list(watch_silently(action).report.findings)
