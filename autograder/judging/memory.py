"""Decides which runs the memory check rests on: the CPU's always, a longer one in doubt, and a GPU's."""

from dataclasses import dataclass

import torch

from autograder.exercises.base import Check
from autograder.internals.placement import CPU
from autograder.judging.growth import WARM_UP_EPOCHS, allowance_for, climbs_to_the_end, judge_memory, steps_up
from autograder.judging.runs import Run, Runner
from autograder.measuring.failure import Failure
from autograder.measuring.memory import MemoryTrace


@dataclass(frozen=True)
class MemoryVerdict:
    check: Check
    traces: list[MemoryTrace]  # to plot
    note: str = ""


def check_memory(runner: Runner, run: Run, device: torch.device, rows: int) -> MemoryVerdict:
    """A GPU can add a leak to the CPU's verdict. Nothing else that happens there counts."""
    allowance = allowance_for(run.recording.memory, rows)
    on_cpu = _judge(runner, run, CPU, allowance)
    if device == CPU or not run.recording.finished or not on_cpu.check.judged:
        return on_cpu
    try:
        again = runner.run(run.dtype, device)
        if not again.recording.finished or again.epochs_run != run.epochs_run:
            return _without_gpu(on_cpu, again.recording.failure or "it did not finish there")
        allowance = max(allowance, allowance_for(again.recording.memory, rows))
        on_gpu = _judge(runner, again, device, allowance)
    except RuntimeError as error:  # such as a GPU that another program has filled
        return _without_gpu(on_cpu, Failure.of(error))
    if on_gpu.check.passed and not on_cpu.check.passed:
        return MemoryVerdict(on_cpu.check, on_cpu.traces + on_gpu.traces)
    return on_gpu


def _judge(runner: Runner, run: Run, device: torch.device, allowance: float) -> MemoryVerdict:
    trace = run.recording.memory
    check = judge_memory(trace, run.epochs_run, allowance)
    can_tell = check.judged and run.recording.finished and len(trace.held) >= run.epochs_run
    if can_tell and steps_up(trace, allowance) and not climbs_to_the_end(trace.held, allowance):
        # Only more epochs can tell a cache, or a history of bounded length, from a leak that is rare.
        longer = runner.run(run.dtype, device, epochs=3 * run.epochs_run + WARM_UP_EPOCHS)
        if longer.epochs_run >= 2 * run.epochs_run:  # it may have run out of time
            trace = longer.recording.memory
            check = judge_memory(trace, longer.epochs_run, allowance)
    return MemoryVerdict(check, [trace])


def _without_gpu(on_cpu: MemoryVerdict, cause: object) -> MemoryVerdict:
    return MemoryVerdict(
        on_cpu.check, on_cpu.traces, f"CUDA memory is not shown, at no cost to you ({cause})."
    )
