"""Grades one repair: builds the fixtures, watches the loop, and applies every check."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

from autograder.errors import UsageError
from autograder.exercises.base import Check, Exercise
from autograder.exercises.catalogue import EXERCISES, find_exercise
from autograder.exercises.oracle import expectations
from autograder.judging.calls import judge_retention, judge_run
from autograder.judging.gradients import judge_gradients
from autograder.judging.growth import FEWEST_EPOCHS, judge_memory
from autograder.measuring.isolation import isolated
from autograder.measuring.memory import MemoryTrace, choose_device
from autograder.measuring.recorder import record

Loop = Callable[..., Any]


@dataclass(frozen=True)
class Settings:
    seed: int = 0
    size: int = 256
    epochs: int = 20
    device: str | torch.device | None = None
    timeout: float = 20

    def __post_init__(self) -> None:
        for name, least in (("seed", 0), ("size", 16), ("epochs", FEWEST_EPOCHS)):
            value = getattr(self, name)
            if not isinstance(value, int) or value < least:
                raise UsageError(f"{name} must be a whole number of at least {least}, not {value!r}")
        if not self.timeout > 0:
            raise UsageError(f"timeout must be a positive number of seconds, not {self.timeout!r}")


@dataclass(frozen=True)
class Verdict:
    exercise: str
    checks: list[Check]
    memory: MemoryTrace
    printed: str
    ended: bool  # by itself, with or without an error

    @property
    def passed(self) -> bool:
        return all(check.passed for check in self.checks)

    def to_json(self) -> dict[str, Any]:
        checks = [{"name": c.name, "passed": c.passed, "message": c.message} for c in self.checks]
        return {"exercise": self.exercise, "passed": self.passed, "checks": checks}


def judge_repair(exercise_id: str, train: Loop, settings: Settings) -> Verdict:
    kind = find_exercise(exercise_id)
    _require_signature(kind, train)
    device = choose_device(settings.device)
    with isolated(settings.seed, torch.float64, device):
        twin = kind(settings.size, settings.epochs)
    with isolated(settings.seed, torch.float64, device) as printed:
        exercise = kind(settings.size, settings.epochs)
        schedule, optimizers = exercise.schedule(), exercise.optimizers()
        steps = sum(map(len, schedule))
        returned: list[Any] = []
        recording = record(
            lambda: returned.append(train(*exercise.arguments())),
            dict(exercise.named_parameters()),
            optimizers,
            device,
            max_steps=20 * steps,
            seconds=settings.timeout,
        )
    # Afresh, since the loop may have left another default dtype or grad mode behind.
    with isolated(settings.seed, torch.float64, device):
        epochs_run = sum(step.optimizer == next(iter(optimizers)) for step in recording.steps)
        checks = [
            judge_run(recording, steps // settings.epochs),
            judge_gradients(recording, schedule, expectations(twin, recording.steps)),
            judge_retention(recording, steps // settings.epochs, kind.needs_higher_derivative),
            judge_memory(recording.memory, epochs_run, settings.size),
            *(exercise.conditions(recording, returned[0]) if returned else ()),
        ]
    return Verdict(kind.id, checks, recording.memory, printed.getvalue(), ended=not recording.stopped)


def _require_signature(kind: type[Exercise], train: Loop) -> None:
    wanted = f"{kind.id} needs a function train({kind.signature})"
    if not callable(train):
        raise UsageError(f"{wanted}, but was given {type(train).__name__}. Pass it without calling it.")
    signature = inspect.signature(train)
    names = list(signature.parameters)
    if names == kind.argument_names():
        pass
    elif other := next((e.id for e in EXERCISES.values() if e.argument_names() == names), None):
        raise UsageError(f"{wanted}, but this is the train of {other}. Run this exercise's cell first.")
    elif sorted(names) == sorted(kind.argument_names()):
        raise UsageError(f"{wanted}, with the arguments in that order.")
    try:
        signature.bind(*kind.argument_names())
    except TypeError:
        raise UsageError(f"{wanted}, but this one takes ({', '.join(names)}).") from None
