"""Peak tensor memory, epoch by epoch, on a CUDA device or a CPU."""

import gc
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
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
Meters = tuple[list[MemoryTrace], Callable[[], None]]


@contextmanager
def memory_meter(device: torch.device) -> Iterator[Meter]:
    """Yields the trace, and the function to call at the end of each epoch."""
    with _meters([device]) as ((trace,), end_epoch):
        yield trace, end_epoch


def meters_everywhere(first: torch.device) -> AbstractContextManager[Meters]:
    """Like `memory_meter`, with a trace for each device that a loop could run on. `first`'s comes first."""
    if first.type == "cuda" and first.index is None:
        first = torch.device("cuda", torch.cuda.current_device())
    with warnings.catch_warnings(action="ignore"):
        gpus = [torch.device("cuda", index) for index in range(torch.cuda.device_count())]
    return _meters([first, *(device for device in (torch.device("cpu"), *gpus) if device != first)])


@contextmanager
def _meters(devices: list[torch.device]) -> Iterator[Meters]:
    first = devices[0]
    if first.type == "cuda":
        warm_up(first)
    elif allocator.profiler_is_running():
        raise UsageError("CPU memory cannot be measured while a PyTorch profiler is running: stop it first")
    with _manual_collection(), ExitStack() as stack:
        meters = [
            _cuda_meter(device, strict=device == first)
            if device.type == "cuda"
            else stack.enter_context(_cpu_meter())
            for device in devices
        ]

        def end_epoch() -> None:
            gc.collect()
            for _, mark in meters:
                mark()

        yield [trace for trace, _ in meters], end_epoch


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
    trace = MemoryTrace("CPU tensor memory")
    if allocator.profiler_is_running():
        yield trace, lambda: None
        return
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


def _cuda_meter(device: torch.device, strict: bool) -> Meter:
    """It does not start CUDA. Unless `strict`, an allocator that keeps no statistics reads as zero."""
    trace = MemoryTrace("CUDA memory")

    def read_and_reset() -> tuple[int, int]:
        if not torch.cuda.is_initialized():
            return 0, 0
        with nullcontext() if strict else suppress(RuntimeError, KeyError):
            # Requested bytes are exact; allocated bytes are rounded, but are all that cudaMallocAsync counts.
            counter = "requested" if torch.cuda.get_allocator_backend() == "native" else "allocated"
            statistics = torch.cuda.memory_stats(device)
            torch.cuda.reset_peak_memory_stats(device)
            trace.device = f"CUDA memory on {torch.cuda.get_device_name(device)}"
            return statistics[f"{counter}_bytes.all.peak"], statistics[f"{counter}_bytes.all.current"]
        return 0, 0

    def mark() -> None:
        peak, current = read_and_reset()
        trace.peaks.append(peak - baseline)
        trace.held.append(current - baseline)

    _, baseline = read_and_reset()
    return trace, mark


def warm_up(gpu: torch.device) -> bool:
    """cuBLAS takes a workspace at first use, here and in the backward thread. True if it computed rightly."""
    with torch.inference_mode(False), torch.enable_grad():
        weight = torch.ones(8, 8, dtype=torch.float64, device=gpu, requires_grad=True)
        torch.nn.functional.linear(weight, weight, weight[0]).sum().backward()
    # Each entry counts 8 times as an input and 8 as a weight, and those of the first row 8 more as a bias.
    return weight.grad is not None and weight.grad.sum().item() == 64 * 16 + 8 * 8
