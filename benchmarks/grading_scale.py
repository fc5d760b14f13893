"""Time and peak memory of `autograder grade` as a class grows tenfold, in one run.

Fails unless the time a student is steady and the peak is flat. Linux only, since it measures PSS.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
from made_up_class import grade_command, write_class

TOLERANCE = 1.25


def measure(size: int, workers: int) -> tuple[float, float]:
    """Seconds, and the peak in MB of the grader with all its kernels, shared pages counted once."""
    with tempfile.TemporaryDirectory() as scratch:
        write_class(Path(scratch, "class"), size)
        command = grade_command(Path(scratch, "class"), Path(scratch, "out"), workers)
        start, peak = time.perf_counter(), 0
        grader = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        while grader.poll() is None:
            with suppress(psutil.Error):
                family = [grader, *grader.children(recursive=True)]
                peak = max(peak, sum(process.memory_full_info().pss for process in family))
            with suppress(psutil.TimeoutExpired):
                grader.wait(0.5)
        if len(list(Path(scratch).glob("out/autograded/*"))) != size:
            sys.exit("not everyone was graded")
        return time.perf_counter() - start, peak / 2**20


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs=3, default=[30, 100, 300])
    parser.add_argument("--workers", type=int, default=2)
    arguments = parser.parse_args()
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f} at the start")
    sizes, seconds, peaks = arguments.sizes, [], []
    for size in sizes:
        elapsed, peak = measure(size, arguments.workers)
        seconds.append(elapsed)
        peaks.append(peak)
        print(f"{size:4} students {elapsed:6.1f} s {peak:6.0f} MB")
    early, late = ((seconds[i + 1] - seconds[i]) / (sizes[i + 1] - sizes[i]) for i in (0, 1))
    print(f"each further student takes {early:.2f} s, then {late:.2f} s")
    print(f"the peak grows {peaks[-1] / peaks[0]:.2f} times")
    return 0 if late <= TOLERANCE * early and peaks[-1] <= TOLERANCE * peaks[0] else 1


if __name__ == "__main__":
    sys.exit(main())
