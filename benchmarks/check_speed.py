"""A warm `check` of each exercise's answer, report and plot included, beside a cold `import torch`.

Run from the root: python -m benchmarks.check_speed
"""

import os
import platform
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from statistics import median

import torch
from ipykernel.inprocess import InProcessKernelManager
from IPython.utils.capture import capture_output

from autograder import check
from autograder.exercises.catalogue import EXERCISES
from tests.masters import answer, load

ROUNDS = 3
GOAL = 0.25


def seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def cold_import() -> float:
    program = "import time; start = time.perf_counter(); import torch; print(time.perf_counter() - start)"
    return float(subprocess.run([sys.executable, "-c", program], capture_output=True, check=True).stdout)


def main() -> None:
    os.environ["AUTOGRADER_PROGRESS"] = "off"
    checks = {name: partial(check, name, load(name, answer(name))) for name in EXERCISES}
    InProcessKernelManager().start_kernel()  # outside a kernel, a check draws no plot
    imports, rounds = [], []
    with capture_output() as shown:
        for action in checks.values():
            action()
        for _ in range(ROUNDS):
            imports.append(cold_import())
            rounds.append({name: seconds(action) for name, action in checks.items()})
    assert sum("image/png" in output.data for output in shown.outputs) == (ROUNDS + 1) * len(checks)
    each = {name: median(times[name] for times in rounds) for name in checks}
    typical, slowest, cold = median(each.values()), max(each, key=each.__getitem__), median(imports)
    print(f"torch {torch.__version__}, Python {platform.python_version()}, {os.cpu_count()} cores")
    print(f"cold import torch    {cold:.3f} s")
    print(f"median warm check    {typical:.3f} s   ratio {typical / cold:.3f} (goal: under {GOAL})")
    print(f"slowest warm check   {each[slowest]:.3f} s   ratio {each[slowest] / cold:.3f} ({slowest})")


if __name__ == "__main__":
    main()
