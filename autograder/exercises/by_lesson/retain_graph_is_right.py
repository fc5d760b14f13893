"""Lesson 10."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from autograder.exercises.base import WIDTH, Check, Exercise, Losses, adam, mlp, mse
from autograder.exercises.conditions import PassCounter, returns_values
from autograder.measuring.recorder import Recording


class Multitask(Exercise):
    def build(self) -> None:
        self.model = mlp(16, WIDTH, WIDTH, 3)
        self.inputs = torch.randn(self.size, 16)
        self.targets = torch.randn(self.size, 3) * torch.tensor([1.0, 3.0, 9.0])
        self.optimizer = adam(self.model)

    def task_losses(self, outputs: Tensor) -> Tensor:
        return (outputs - self.targets).square().mean(0)


class WeightedTasks(Multitask):
    id = "weighted-tasks"
    signature = "model, optimizer, inputs, targets, weights, epochs"
    hints = (
        "Does the loop ever use one task's gradient by itself?",
        "The step uses only what is in `.grad` at the end: the weighted sum of the gradients.",
        "A weighted sum of gradients is the gradient of the weighted sum of the losses.",
    )

    def build(self) -> None:
        super().build()
        self.weights = (0.5 + torch.rand(3)).tolist()
        self.passes = PassCounter("model", self.model, self.size, self.optimizer)

    def losses(self, step: int) -> Losses:
        each = self.task_losses(self.model(self.inputs))
        return {f"task {task}": weight * each[task] for task, weight in enumerate(self.weights)}

    def conditions(self, recording: Recording, returned: Any) -> Iterator[Check]:
        yield self.passes.at_most(self.epochs)


class BalancedTasks(Multitask):
    id = "balanced-tasks"
    signature = "model, optimizer, inputs, targets, epochs"
    hints = (
        "Here you need each task's gradient by itself, so you cannot add the losses first.",
        "Without the flag, each graph allows one backward call. How many graphs do you need?",
        "Another forward pass builds another graph. It gives the same values until the weights change.",
    )

    def losses(self, step: int) -> Losses:
        def each(weights: dict[str, Tensor]) -> Tensor:
            return self.task_losses(torch.func.functional_call(self.model, weights, self.inputs))

        weights: dict[str, Tensor] = dict(self.model.named_parameters())
        rows = torch.func.jacrev(each)({name: weight.detach() for name, weight in weights.items()})
        lengths = torch.cat([row.flatten(1) for row in rows.values()], dim=1).norm(dim=1)
        return {f"task {task}": loss for task, loss in enumerate(each(weights) / lengths)}

    def slips(self, step: int) -> Losses:
        plain = self.task_losses(self.model(self.inputs)).sum()
        return {"The tasks' gradients were added without being scaled to length 1.": plain}


class ArmJacobian(Exercise):
    id = "arm-jacobian"
    signature = "arm, optimizer, angles, positions, pose, epochs"
    hints = (
        "There are two faults. Each row's `backward()` adds to `pose.grad`. What else does it add to?",
        "`backward()` adds, and does not replace. What is in `pose.grad` when the second row is read?",
        "Use a function that returns derivatives and writes no `.grad`. The section on costs shows two.",
    )

    def build(self) -> None:
        self.arm = mlp(4, WIDTH, 3)
        self.angles, self.pose = torch.randn(self.size, 4), torch.randn(4)
        self.positions = self.angles.cumsum(1).sin()[:, 1:]
        self.optimizer = adam(self.arm)
        self.first_pose = self.pose.clone()

    def losses(self, step: int) -> Losses:
        return {"fit": mse(self.arm(self.angles), self.positions)}

    def conditions(self, recording: Recording, returned: Any) -> Iterator[Check]:
        expected = self.after_each_step(recording, lambda: torch.func.jacrev(self.arm)(self.first_pose))
        yield returns_values("Jacobian", returned, expected)
