"""Time and peak memory of `autograder grade` as a class grows tenfold, in one run.

Fails unless the CPU time a student is steady and the peak is flat. Linux only, since it measures PSS.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import psutil
from made_up_class import grade_command, write_class

TOLERANCE = 1.25


@dataclass
class Cost:
    """Of the grader with all its kernels."""

    students: int
    seconds: float = 0
    cpu_seconds: float = 0  # unlike the wall clock, hardly moved by other work on the machine
    peak_mb: float = 0  # shared pages counted once


def measure(size: int, workers: int) -> Cost:
    with tempfile.TemporaryDirectory() as scratch:
        write_class(Path(scratch, "class"), size)
        command = grade_command(Path(scratch, "class"), Path(scratch, "out"), workers)
        start, cost = time.perf_counter(), Cost(size)
        grader = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        while grader.poll() is None:
            with suppress(psutil.Error):
                family = [grader, *grader.children(recursive=True)]
                cost.cpu_seconds = max(cost.cpu_seconds, sum(sum(one.cpu_times()[:4]) for one in family))
                cost.peak_mb = max(cost.peak_mb, sum(one.memory_full_info().pss for one in family) / 2**20)
            with suppress(psutil.TimeoutExpired):
                grader.wait(0.5)
        cost.seconds = time.perf_counter() - start
        if len(list(Path(scratch).glob("out/autograded/*"))) != size:
            sys.exit("not everyone was graded")
        return cost


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs=3, default=[30, 100, 300])
    parser.add_argument("--workers", type=int, default=2)
    arguments = parser.parse_args()
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f} at the start")
    costs = []
    for size in arguments.sizes:
        costs.append(cost := measure(size, arguments.workers))
        print(f"{size:4} students {cost.seconds:6.1f} s {cost.cpu_seconds:6.1f} CPU s {cost.peak_mb:6.0f} MB")
    early, late = ((b.cpu_seconds - a.cpu_seconds) / (b.students - a.students) for a, b in pairwise(costs))
    growth = costs[-1].peak_mb / costs[0].peak_mb
    print(f"each further student takes {early:.2f} CPU s, then {late:.2f}; the peak grows {growth:.2f} times")
    return 0 if late <= TOLERANCE * early and growth <= TOLERANCE else 1


if __name__ == "__main__":
    sys.exit(main())
