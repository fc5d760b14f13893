"""Lesson 1."""

import torch
from torch import nn
from torch.nn.functional import cross_entropy

from autograder.exercises.base import WIDTH, Exercise, Losses, adam, mlp, mse


class LogisticLoop(Exercise):
    id = "logistic-loop"
    signature = "model, optimizer, images, labels, epochs"
    hints = (
        "Each epoch makes a new graph. What is left over from the epoch before?",
        "Print the norm of `model.weight.grad` after each backward call, and compare it with case 1.2.",
        "`backward()` adds to `.grad`. The optimizer can clear `.grad` before each backward call.",
    )

    def build(self) -> None:
        self.model = nn.Linear(WIDTH, 10)
        self.images, self.labels = torch.randn(self.size, WIDTH), torch.randint(10, (self.size,))
        self.optimizer = adam(self.model)

    def losses(self, step: int) -> Losses:
        return {"classification": cross_entropy(self.model(self.images), self.labels)}


class SecondLoss(Exercise):
    id = "second-loss"
    signature = "model, optimizer, inputs, targets, budget, epochs"
    hints = (
        "Follow the graph from `overshoot` to the weights. Which of those nodes has `fit` already used?",
        "If you separate `overshoot` from the graph of `fit`, the error stops, but the term trains nothing.",
        "The gradient of a sum is the sum of the gradients. How many backward calls do you need?",
    )

    def build(self) -> None:
        self.model = mlp(16, WIDTH, 1)
        self.inputs, self.targets = torch.randn(self.size, 16), torch.randn(self.size, 1)
        self.budget = torch.tensor(0.25)
        self.optimizer = adam(self.model)

    def losses(self, step: int) -> Losses:
        fit = mse(self.model(self.inputs), self.targets)
        return {"fit": fit, "overshoot": mse(fit, self.budget)}


class MicroBatches(Exercise):
    id = "micro-batches"
    signature = "model, optimizer, batches, epochs"
    hints = (
        "At the second micro-batch, which losses are in `total`? Which of their graphs are already spent?",
        "Each micro-batch's graph must be walked exactly once. Check that for the next epoch too.",
        "Either `.grad` adds up the gradients, or `total` adds up the losses. "
        "This loop does both: choose one.",
    )

    def build(self) -> None:
        self.model = mlp(16, WIDTH, 1)
        rows = self.size // 2
        self.batches = [(torch.randn(rows, 16), torch.randn(rows, 1)) for _ in range(3 + self.size % 2)]
        self.optimizer = adam(self.model)

    def losses(self, step: int) -> Losses:
        return {"mean": torch.stack([mse(self.model(x), y) for x, y in self.batches]).mean()}

    def slips(self, step: int) -> Losses:
        x, y = self.batches[-1]
        return {"Only the last micro-batch counts.": mse(self.model(x), y) / len(self.batches)}
