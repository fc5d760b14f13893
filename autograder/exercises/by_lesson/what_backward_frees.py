"""Lesson 2."""

import torch
from torch import Tensor, nn

from autograder.exercises.base import WIDTH, Exercise, Losses, adam, mlp, mse


class ScalarChain(Exercise):
    id = "scalar-chain"
    signature = "x, optimizer, target, epochs"
    hints = (
        "Which operations that make `w` save a tensor? How often do they run, and how often are they walked?",
        "Imagine that there were no error. After a step changes `x`, what value would `w` have?",
        "`w` does not change when `x` changes. Each epoch needs a `w` that is computed from the current `x`.",
    )

    def build(self) -> None:
        self.x = nn.Parameter(10 + torch.randn(()))
        self.target = torch.randn(())
        self.optimizer = adam(self.x)

    def losses(self, step: int) -> Losses:
        return {"distance": ((2 * self.x + 4) / 3 + 5 - self.target) ** 2}


class SquareThenShift(Exercise):
    id = "square-then-shift"
    signature = "model, optimizer, inputs, targets, epochs"
    hints = (
        "What does the node of `a * a` save?",
        "`a += 1` writes into the memory that `a` already has. What else holds that memory?",
        "The value of `a` plus 1 needs a new tensor. Writing through `.data` only hides the change.",
    )

    def build(self) -> None:
        self.model = mlp(16, WIDTH, 1)
        self.inputs, self.targets = torch.randn(self.size, 16), torch.randn(self.size, 1)
        self.optimizer = adam(self.model)

    def losses(self, step: int) -> Losses:
        a = self.model(self.inputs)
        return {"fit": mse(a**2 + a + 1, self.targets)}


class AdapterWeights(Exercise):
    id = "adapter-weights"
    signature = "base, delta, head, optimizer, inputs, targets, epochs"
    hints = (
        "There are two faults, and only one raises an error. For that one: what does `tanh` save?",
        "A loop with no error can still be wrong. Which node is made only once, and saves nothing?",
        "The optimizer changes `delta` in place. Does a sum that was computed earlier change with it?",
    )

    def build(self) -> None:
        self.base = torch.randn(WIDTH, WIDTH) / WIDTH**0.5
        self.delta = nn.Parameter(0.01 * torch.randn(WIDTH, WIDTH))
        self.head = nn.Linear(WIDTH, 1)
        self.inputs, self.targets = torch.randn(self.size, WIDTH), torch.randn(self.size, 1)
        self.optimizer = adam(self.delta, self.head)
        self.first_delta = self.delta.detach().clone()

    def _loss(self, delta: Tensor, shortcut: float = 1) -> Tensor:
        hidden = torch.tanh(self.inputs @ (self.base + delta)) + shortcut * self.inputs
        return mse(self.head(hidden), self.targets)

    def losses(self, step: int) -> Losses:
        return {"fit": self._loss(self.delta)}

    def slips(self, step: int) -> Losses:
        stale = self.first_delta + self.delta - self.delta.detach()
        return {
            "The layer still runs on the weights of step 0, although delta has moved.": self._loss(stale),
            "The shortcut, which adds the inputs, is missing.": self._loss(self.delta, shortcut=0),
        }
