"""`peak_memory` and `choose_device`."""

from collections.abc import Iterable

import torch

from autograder.errors import UsageError
from autograder.measuring.memory import MemoryTrace, choose_device, memory_meter

__all__ = ["choose_device", "peak_memory"]


def peak_memory(epochs: Iterable[object], device: str | torch.device | None = None) -> MemoryTrace:
    """Runs a generator that yields after each epoch, and measures each epoch's tensor memory."""
    if not isinstance(epochs, Iterable):
        raise UsageError("peak_memory needs a generator: call a function that yields after each epoch")
    count = 0
    with memory_meter(choose_device(device)) as (trace, end_epoch):
        for _ in epochs:
            end_epoch()
            count += 1
    if len(trace.peaks) < count:
        raise UsageError("memory could not be measured: take the profiler out of the loop")
    return trace
