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
        "Remove the flag, which only hides an error. Then work on the first check that fails, each time.",
        "For each line before the loop, ask: should this learn? For each line in it: can a gradient pass?",
        "Four faults: two graphs built before the loop, one cut in the loss, and one list that keeps graphs.",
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
        "Work on the first check that fails, each time. When you repair one fault, the next can appear.",
        "List everything that passes from one chunk to the next. Should its value pass? Should its graph?",
        "Four faults: a change in place, two tensors that bring an old graph, and a call in the wrong place.",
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
        "It runs, and the printed loss even falls. That does not make it right: read the check's report.",
        "The loss has three terms. For each, print `requires_grad`, and ask which weights it leads back to.",
        "Four faults: a copy that is never updated, two terms with no graph, and a flag on the wrong call.",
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
