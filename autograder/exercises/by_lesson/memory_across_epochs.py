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
        "With `create_graph=True`, every `.grad` has its own graph. Whose `.grad` is never cleared?",
        "This loss contains no derivative, so it does not need the flag. Which error do you get without it?",
        "Remove the flag. Then compute the teacher's output so that it has no graph.",
    )


class ValidationCurve(Exercise):
    id = "validation-curve"
    signature = "model, optimizer, inputs, targets, held_out, held_out_targets, epochs"
    hints = (
        "Nobody calls backward on the validation loss. So what frees its saved tensors?",
        "`model.eval()` changes how some layers behave. It does not stop autograd from recording.",
        "Put plain numbers in the list. A tensor with a graph holds the whole forward pass.",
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
        "`blend.grad` has a graph. Which leaves does that graph lead back to?",
        "`blend` holds its `.grad`, and the graph of that `.grad` holds `blend`. This is case 7.4's cycle.",
        "The penalty needs `create_graph=True`. But you can get the slope without storing it in `.grad`.",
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
