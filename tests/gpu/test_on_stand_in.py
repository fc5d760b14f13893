"""Runs the tests marked `cuda`, lesson 7 among them, where there is no GPU."""

import re
import subprocess
import sys

import pytest

from tests.gpu.stand_in.building import Unsuited, environment_with_stand_in
from tests.masters import ROOT

FILES = sorted(
    str(path)
    for path in ROOT.glob("tests/*/test_*.py")
    if re.search(r"mark\.cuda|@devices\b", path.read_text())
)


def test_the_cuda_tests_pass_on_a_stand_in_device(request):
    try:
        environment = environment_with_stand_in(request.config.cache.mkdir("stand-in"))
    except Unsuited as reason:
        pytest.skip(str(reason))
    thorough = ["--thorough"] if request.config.getoption("--thorough") else []
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "--tb=short",
        "-pno:cacheprovider",
        "-m",
        "cuda and not real_gpu",
        *thorough,
    ]
    done = subprocess.run([*command, *FILES], cwd=ROOT, env=environment, capture_output=True, text=True)
    summary = done.stdout.splitlines()[-1]
    assert done.returncode == 0 and "passed" in summary and "skipped" not in summary, (
        done.stdout + done.stderr
    )
