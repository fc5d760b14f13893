"""With this folder on PYTHONPATH, every new Python has the stand-in device of `device.cpp`."""

import ctypes
import os
from contextlib import nullcontext
from types import SimpleNamespace

# Before torch, which looks for a CUDA backend only once.
library = ctypes.CDLL(os.environ["STAND_IN_LIBRARY"])
library.stand_in_bytes.restype = ctypes.c_long

import torch  # noqa: E402


def memory_stats(device=None):
    return {
        f"{counter}_bytes.all.{moment}": library.stand_in_bytes(counter == "allocated", moment == "peak")
        for counter in ("requested", "allocated")
        for moment in ("current", "peak")
    }


def always(answer):
    return lambda *args, **kwargs: answer


vars(torch.cuda).update(
    _lazy_init=always(None),
    is_available=always(True),
    is_initialized=always(True),
    device_count=always(1),
    current_device=always(0),
    device=type("device", (nullcontext,), {}),
    get_device_name=always("Stand-in"),
    get_allocator_backend=always("native"),
    is_bf16_supported=always(False),
    is_current_stream_capturing=always(False),
    synchronize=always(None),
    memory_stats=memory_stats,
    memory_allocated=lambda device=None: memory_stats()["allocated_bytes.all.current"],
    max_memory_allocated=lambda device=None: memory_stats()["allocated_bytes.all.peak"],
    reset_peak_memory_stats=lambda device=None: library.stand_in_reset_peaks(),
    # Its random numbers are the CPU's.
    get_rng_state=lambda device=None: torch.get_rng_state(),
    set_rng_state=always(None),
    manual_seed_all=always(None),
)
torch.accelerator.current_stream = always(SimpleNamespace(is_capturing=always(False)))
