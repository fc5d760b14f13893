"""Every allocation and release of CPU tensor memory, from the profiler.

The public profiler also records each operator, which costs more than a lesson's loop does, and hides the
addresses that tell this run's blocks from older ones.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import torch

from autograder.internals.support import private
from autograder.native_stderr import native_stderr_muted

_MARK = "backward-twice mark"


@dataclass(frozen=True)
class Allocation:
    address: int
    size: int  # negative for a release


def mark() -> None:
    """Puts None among the events."""
    with torch.profiler.record_function(_MARK):
        pass


def profiler_is_running() -> bool:
    return bool(private("autograd._profiler_enabled")())


@contextmanager
def allocation_events() -> Iterator[list[Allocation | None]]:
    """Yields a list that is filled on leaving. It stays empty if another profiler took over."""
    config = private("_C._profiler.ProfilerConfig")(
        private("_C._profiler.ProfilerState").KINETO,
        report_input_shapes=False,
        profile_memory=True,
        with_stack=False,
        with_flops=False,
        with_modules=False,
        experimental_config=private("_C._profiler._ExperimentalConfig")(),
    )
    activities = {torch.profiler.ProfilerActivity.CPU}
    scopes = {private("_C._profiler.RecordScope").USER_SCOPE}
    disable = private("autograd._disable_profiler")
    events: list[Allocation | None] = []
    with native_stderr_muted():
        private("autograd._prepare_profiler")(config, activities)
        private("autograd._enable_profiler")(config, activities, scopes)
        try:
            yield events
        finally:
            with suppress(RuntimeError):  # another profiler has stopped this one
                events.extend(_read(disable().experimental_event_tree()))


def _read(roots: list[Any]) -> Iterator[Allocation | None]:
    allocation = private("_C._profiler._EventType").Allocation
    nodes = list(roots)
    for node in nodes:
        nodes.extend(node.children)
    for node in sorted(nodes, key=lambda node: node.start_time_ns):
        if node.tag == allocation:
            fields = node.extra_fields
            if fields.device.type == "cpu":
                yield Allocation(fields.ptr, fields.alloc_size)
        elif node.name == _MARK:
            yield None
