"""`explain` on a GPU, where backward has a thread of its own and the kernels are others."""

import re
import warnings
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pytest
import torch

from tests.explain.corpus import SCRIPTS, written_scripts
from tests.explain.running import run_source
from tests.explain.verdicts import assert_cleared, assert_located

pytestmark = [pytest.mark.cuda, pytest.mark.real_gpu]

CUDA_SCRIPTS = {script.name: script for script in written_scripts(Path(__file__).parent / "scripts")}


@contextmanager
def tensors_on_the_gpu():
    # Not `set_default_device`, which puts a function mode beside the watch's.
    with warnings.catch_warnings(action="ignore"):
        torch.set_default_tensor_type(torch.cuda.FloatTensor)
        try:
            yield
        finally:
            torch.set_default_tensor_type(torch.FloatTensor)


def for_cuda(source):
    return re.sub(r'((?:autocast|GradScaler)\((?:device_type=)?)"cpu"', r'\1"cuda"', source)


def check(script):
    assert_cleared(script, compare_output=True)
    if script.kind != "sound":
        assert_located(script)


def endings(script):
    return [run_source(source, watched=False).error[:25] for source in (script.broken, script.fixed)]


@pytest.mark.parametrize("name", CUDA_SCRIPTS)
def test_a_script_for_cuda_gets_its_verdict(name):
    check(CUDA_SCRIPTS[name])


def test_a_replayed_graph_is_a_gap():
    (gap,) = run_source(CUDA_SCRIPTS["whole_step_in_a_cuda_graph"].fixed).report.checked.gaps
    assert "A CUDA graph was replayed" in gap


@pytest.mark.thorough
@pytest.mark.parametrize("script", [script for script in SCRIPTS if not script.gap], ids=str)
def test_a_script_gets_the_same_verdict_as_on_the_cpu(script):
    on_the_cpu = endings(script)
    script = replace(script, broken=for_cuda(script.broken), fixed=for_cuda(script.fixed))
    with tensors_on_the_gpu():
        if endings(script) != on_the_cpu:
            pytest.skip("Unwatched too, it runs only on the CPU, as one that calls `numpy()` does.")
        check(script)
