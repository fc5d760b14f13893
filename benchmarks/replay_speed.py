"""The replay that a prediction offers, for every case, beside a cold `import torch`.

Run from the root: python -m benchmarks.replay_speed
"""

from functools import partial
from statistics import median

from ipykernel.inprocess import InProcessKernelManager
from IPython.utils.capture import capture_output

from autograder.course.lessons import lessons
from autograder.measuring.cases import run_case
from autograder.notebook.replaying import offer_replay
from benchmarks.check_speed import cold_import, seconds
from tests.masters import lesson_names


def main() -> None:
    InProcessKernelManager().start_kernel()  # outside a kernel, no replay is offered
    times = {}
    with capture_output() as shown:
        for lesson in lessons():
            names = lesson_names(lesson.id)
            for case in lesson.cases:
                run_case(names[case.function])  # as `predict` does first
                times[case.id] = seconds(partial(offer_replay, names[case.function]))
    assert len(shown.outputs) == len(times)
    typical, slowest, cold = median(times.values()), max(times, key=times.__getitem__), cold_import()
    print(f"cold import torch    {cold:.3f} s")
    print(f"median of {len(times)} cases   {typical:.3f} s   ratio {typical / cold:.3f}")
    print(f"slowest              {times[slowest]:.3f} s   ratio {times[slowest] / cold:.3f} ({slowest})")


if __name__ == "__main__":
    main()
