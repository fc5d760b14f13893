"""The memory check: a peak that stays flat from epoch to epoch."""

from statistics import median

from autograder.exercises.base import Check
from autograder.measuring.memory import MemoryTrace

NAME = "memory"
WARM_UP_EPOCHS = 2
FEWEST_EPOCHS = WARM_UP_EPOCHS + 6
_SHARE_OF_WORKING_SET = 0.02
# A logged loss can own its unreduced buffer, one float64 a row. There is room for three.
_LOGGED_BYTES_PER_ROW = 3 * 8


def growth_per_epoch(peaks: list[int]) -> float:
    """The smaller rise between three stretches of the run, so that a spike or a one-off cache is no leak."""
    length = (len(peaks) - WARM_UP_EPOCHS) // 3
    first, second, third = (min(peaks[len(peaks) - n * length :][:length]) for n in (3, 2, 1))
    return min(second - first, third - second) / length


def judge_memory(trace: MemoryTrace, epochs_run: int, rows: int) -> Check:
    if len(trace.peaks) < epochs_run:
        return Check(NAME, False, "Memory could not be measured: take the profiler out of the loop.")
    if epochs_run < FEWEST_EPOCHS:
        return Check(NAME, False, "Not judged, since too few epochs ran.", judged=False)
    working_set = median(peak - held for peak, held in zip(trace.peaks, trace.held, strict=True))
    slack = max(_SHARE_OF_WORKING_SET * working_set, _LOGGED_BYTES_PER_ROW * rows) + 256
    # One large temporary tensor can hide a leak from the peaks, but not from what is held between epochs.
    growth = max(growth_per_epoch(trace.peaks), growth_per_epoch(trace.held))
    if growth <= slack:
        return Check(NAME, True, f"Peak {trace.device} is flat across epochs.")
    return Check(
        NAME,
        False,
        f"Peak {trace.device} grows by {growth:,.0f} bytes an epoch (allowed: {slack:,.0f}). "
        "Something keeps a tensor or a graph from every epoch.",
    )
