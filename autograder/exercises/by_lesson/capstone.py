"""Lesson 11."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from autograder.exercises.base import WIDTH, Check, Exercise, Losses, adam, mlp, mse, slope
from autograder.exercises.by_lesson.energy_and_force import Potential
from autograder.exercises.by_lesson.state_across_batches import Recurrent
from autograder.exercises.conditions import left_alone, returns_values
from autograder.measuring.recorder import Recording


class Distillation(Exercise):
    id = "capstone-distillation"
    signature = "student, teacher, log_temperature, optimizer, inputs, labels, held_out, epochs"
    hints = (
        "Take out whatever only silences an error, and then work on the first failing check each time.",
        "Of each line before the loop, ask: should this learn? Of each in it: does a gradient get through?",
        "Four causes: two things made too early, one cut in the loss, and one list that holds too much.",
    )

    def build(self) -> None:
        self.student, self.teacher = mlp(16, WIDTH, 5), mlp(16, WIDTH, WIDTH, 5)
        self.log_temperature = nn.Parameter(0.5 + torch.rand(()))
        self.inputs, self.held_out = torch.randn(2, self.size, 16)
        self.labels = torch.randint(5, (self.size,))
        self.optimizer = adam(self.student, self.log_temperature)

    def losses(self, step: int) -> Losses:
        logits = self.student(self.inputs)
        return {
            "hard": cross_entropy(logits, self.labels),
            "soft": cross_entropy(logits / self.log_temperature.exp(), self.teacher(self.inputs).softmax(1)),
        }

    def conditions(self, recording: Recording, returned: Any) -> Iterator[Check]:
        yield left_alone("teacher", self.teacher, recording)
        expected = self.after_each_step(
            recording, lambda: self.student(self.held_out).softmax(1).amax(1).mean()
        )
        yield returns_values("confidence", returned, expected)


class Forecaster(Recurrent):
    id = "capstone-forecaster"
    signature = "cell, head, optimizer, chunks, state"
    hints = (
        "Work on the first failing check each time. Mending one fault lets the next one show.",
        "List everything that outlives a chunk. For each: should its value carry on? Should its history?",
        "Four causes: a tensor changed in place, two things carried too far, and one misplaced call.",
    )

    def losses(self, step: int) -> Losses:
        xs, y = self.chunks[step]
        states = [self.state]
        for x in xs:
            states.append(self.cell(x, states[-1]))
        return {
            "fit": mse(self.head(states[-1].clamp(-0.5, 0.5)), y),
            "activity": 0.1 * torch.stack([state.square().mean() for state in states[1:]]).sum(),
        }


class Molecule(Potential):
    id = "capstone-molecule"
    signature = "model, log_scale, optimizer, r, energy, force, epochs"
    hints = (
        "It runs, and the loss that it prints even falls. Trust the report instead.",
        "Three terms make the loss. For each, check `requires_grad`, and ask which weights it reaches.",
        "Four causes: a copy that goes stale, two terms that are constants, and one flag that is not needed.",
    )

    def build(self) -> None:
        super().build()
        self.log_scale = nn.Parameter(0.2 + 0.2 * torch.rand(()))
        self.optimizer = adam(self.model, self.log_scale)

    def _energy(self, r: Tensor) -> Tensor:
        return self.log_scale.exp() * self.model(r)

    def losses(self, step: int) -> Losses:
        return {
            "energy": mse(self._energy(self.r), self.energy),
            "force": mse(-slope(self._energy)(self.r), self.force),
            "decay": 1e-3 * torch.stack([weight.square().sum() for weight in self.model.parameters()]).sum(),
        }
