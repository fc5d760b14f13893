"""The memory check: a peak that stays flat from epoch to epoch."""

from itertools import accumulate, pairwise
from statistics import median

from autograder.exercises.base import Check
from autograder.measuring.memory import MemoryTrace

NAME = "memory"
WARM_UP_EPOCHS = 2
FEWEST_EPOCHS = WARM_UP_EPOCHS + 6
_RECORDS_IN_A_ROW = 4
_SHARE_OF_WORKING_SET = 0.02
# A logged loss can own its unreduced buffer, one float64 a row. There is room for three.
_LOGGED_BYTES_PER_ROW = 3 * 8


def growth_per_epoch(peaks: list[float] | list[int]) -> float:
    """The smaller rise between three stretches of the run, so that a spike or a one-off cache is no leak."""
    length = (len(peaks) - WARM_UP_EPOCHS) // 3
    first, second, third = (min(peaks[len(peaks) - n * length :][:length]) for n in (3, 2, 1))
    return min(second - first, third - second) / length


def allowance_for(trace: MemoryTrace, rows: int) -> float:
    """The bytes that one epoch may add."""
    working_sets = [peak - held for peak, held in zip(trace.peaks, trace.held, strict=True)]
    return max(_SHARE_OF_WORKING_SET * median(working_sets or [0]), _LOGGED_BYTES_PER_ROW * rows) + 256


def steps_up(trace: MemoryTrace, allowance: float) -> bool:
    """Whether something was kept for good after the warm-up: a cache, or one turn of a rare leak."""
    kept = _beyond(allowance, trace.held)
    return kept[-1] > min(kept[WARM_UP_EPOCHS - 1 :])


def climbs_to_the_end(sizes: list[int], allowance: float) -> bool:
    """Whether each of the last epochs sets a new record. No longer run is needed to call that a leak."""
    last = range(len(sizes) - _RECORDS_IN_A_ROW, len(sizes))
    return all(sizes[epoch] > max(sizes[WARM_UP_EPOCHS:epoch]) + allowance for epoch in last)


def judge_memory(trace: MemoryTrace, epochs_run: int, allowance: float) -> Check:
    if len(trace.peaks) < epochs_run:
        return Check(NAME, False, "Memory could not be measured: take the profiler out of the loop.")
    if epochs_run < FEWEST_EPOCHS:
        return Check(NAME, False, "Not judged, since too few epochs ran.", judged=False)
    # One large temporary tensor can hide a leak from the peaks, but not from what is held between epochs.
    growing = [
        sizes
        for sizes in (trace.peaks, trace.held)
        if climbs_to_the_end(sizes, allowance) or growth_per_epoch(_beyond(allowance, sizes)) > 0
    ]
    if not growing:
        return Check(NAME, True, f"Peak {trace.device} is flat across epochs.")
    jumps = [rise for before, after in pairwise(growing[-1]) if (rise := after - before) > allowance]
    if climbs_to_the_end(growing[-1], allowance):
        how = f"{median(jumps):,.0f} bytes an epoch (allowed: {allowance:,.0f})"
        when = "from every epoch"
    else:
        how = f"{median(jumps):,.0f} bytes at a time, {len(jumps)} times in {epochs_run} epochs"
        when = "every few epochs"
    return Check(
        NAME, False, f"Peak {trace.device} grows by {how}. Something keeps a tensor or a graph {when}."
    )


def _beyond(allowance: float, sizes: list[int]) -> list[float]:
    """The sizes with each rise cut by the allowance, so that quiet epochs cannot save it up for a leak."""
    changes = (after - before for before, after in pairwise(sizes))
    return list(accumulate((max(c - allowance, 0) if c > 0 else c for c in changes), initial=0))
