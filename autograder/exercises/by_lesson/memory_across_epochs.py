"""Lesson 7."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from autograder.exercises.base import WIDTH, Check, Exercise, Losses, adam, mlp, mse, slope
from autograder.exercises.by_lesson.second_model import TeacherOutsideLoop
from autograder.exercises.conditions import returns_values
from autograder.measuring.recorder import Recording


class TeacherLeak(TeacherOutsideLoop):
    id = "teacher-leak"
    hints = (
        "With create_graph=True, every `.grad` has a graph of its own. Whose `.grad` is never cleared?",
        "This loss has no derivative in it. What error was create_graph=True pasted in to silence?",
        "Take the flag out, and then make sure that backward has no teacher's graph to walk.",
    )


class ValidationCurve(Exercise):
    id = "validation-curve"
    signature = "model, optimizer, inputs, targets, held_out, held_out_targets, epochs"
    hints = (
        "No backward call ever walks the validation loss. So what frees its saved tensors?",
        "model.eval() changes how some layers behave. It does not switch autograd off.",
        "The list should hold numbers, not the tensors that lead back to a whole forward pass.",
    )

    def build(self) -> None:
        self.model = mlp(16, WIDTH, 1)
        self.inputs, self.held_out = torch.randn(2, self.size, 16)
        self.targets, self.held_out_targets = torch.randn(2, self.size, 1)
        self.optimizer = adam(self.model)

    def losses(self, step: int) -> Losses:
        return {"fit": mse(self.model(self.inputs), self.targets)}

    def conditions(self, recording: Recording, returned: Any) -> Iterator[Check]:
        def validate() -> Tensor:
            return mse(self.model(self.held_out), self.held_out_targets)

        yield returns_values("validation loss", returned, self.after_each_step(recording, validate))


class GradientPenalty(Exercise):
    id = "gradient-penalty"
    signature = "critic, optimizer, batches"
    needs_higher_derivative = True
    hints = (
        "`blend.grad` has a graph. Follow that graph down: which leaf does it lead back to?",
        "A tensor that holds its gradient, whose graph holds the tensor: nothing frees such a ring.",
        "The penalty needs create_graph=True. It does not need the slope to be stored in `.grad`.",
    )

    def build(self) -> None:
        self.critic = mlp(WIDTH, WIDTH, 1)
        self.batches = [
            (1 + torch.randn(self.size, WIDTH), torch.randn(self.size, WIDTH)) for _ in range(self.epochs)
        ]
        self.optimizer = adam(self.critic)

    def losses(self, step: int) -> Losses:
        real, fake = self.batches[step]
        steepness = slope(self.critic)((real + fake) / 2).norm(dim=1)
        return {
            "score": self.critic(fake).mean() - self.critic(real).mean(),
            "penalty": 10 * (steepness - 1).square().mean(),
        }
