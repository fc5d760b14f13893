"""Peak tensor memory, epoch by epoch, on a CUDA device or a CPU."""

import gc
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import torch

from autograder.errors import UsageError
from autograder.internals import allocator


@dataclass
class MemoryTrace:
    """Bytes above what was allocated when measuring began. Complete once the meter has closed."""

    device: str
    peaks: list[int] = field(default_factory=list)
    held: list[int] = field(default_factory=list)  # at the end of each epoch


Meter = tuple[MemoryTrace, Callable[[], None]]


def choose_device(requested: str | torch.device | None = None) -> torch.device:
    name = str(requested or os.environ.get("AUTOGRADER_DEVICE") or "")
    if not name:
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    kind, colon, index = name.partition(":")
    if kind not in ("cpu", "cuda") or (colon and not index.isdecimal()):
        raise UsageError(f"cannot measure on {name!r}: choose cpu, cuda or cuda:N")
    if kind == "cuda" and int(index or 0) >= torch.cuda.device_count():
        raise UsageError(f"cannot measure on {name!r}: PyTorch sees no such device here")
    return torch.device(name)


@contextmanager
def memory_meter(device: torch.device) -> Iterator[Meter]:
    """Yields the trace, and the function to call at the end of each epoch."""
    meter = _cuda_meter(device) if device.type == "cuda" else _cpu_meter()
    with _manual_collection(), meter as (trace, mark):

        def end_epoch() -> None:
            gc.collect()
            mark()

        yield trace, end_epoch


@contextmanager
def _manual_collection() -> Iterator[None]:
    # Cycles are collected once an epoch, not at random. Freezing older objects makes that cheap.
    was_enabled = gc.isenabled()
    gc.disable()
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()
        if was_enabled:
            gc.enable()


@contextmanager
def _cpu_meter() -> Iterator[Meter]:
    if allocator.profiler_is_running():
        raise UsageError("CPU memory cannot be measured while a PyTorch profiler is running: stop it first")
    trace = MemoryTrace("CPU tensor memory")
    with allocator.allocation_events() as events:
        yield trace, allocator.mark
    blocks: dict[int, int] = {}
    total = peak = 0
    for event in events:
        if event is None:
            trace.peaks.append(peak)
            trace.held.append(total)
            peak = total
        elif event.size > 0:
            # A block still listed at this address was released on a thread that the profiler cannot see.
            total += event.size - blocks.get(event.address, 0)
            blocks[event.address] = event.size
            peak = max(peak, total)
        else:
            total -= blocks.pop(event.address, 0)


@contextmanager
def _cuda_meter(device: torch.device) -> Iterator[Meter]:
    _warm_up(device)
    trace = MemoryTrace(f"CUDA memory on {torch.cuda.get_device_name(device)}")
    # Requested bytes are exact; allocated bytes are rounded, but are all that cudaMallocAsync counts.
    counter = "requested_bytes" if torch.cuda.get_allocator_backend() == "native" else "allocated_bytes"

    def read(statistic: str) -> int:
        return int(torch.cuda.memory_stats(device)[f"{counter}.all.{statistic}"])

    def mark() -> None:
        trace.peaks.append(read("peak") - baseline)
        trace.held.append(read("current") - baseline)
        torch.cuda.reset_peak_memory_stats(device)

    baseline = read("current")
    torch.cuda.reset_peak_memory_stats(device)
    yield trace, mark


def _warm_up(device: torch.device) -> None:
    # cuBLAS takes a workspace at first use: once in this thread and once in the backward thread.
    with torch.enable_grad():
        weight = torch.ones(8, 8, device=device, requires_grad=True)
        torch.nn.functional.linear(weight, weight, weight[0]).sum().backward()
