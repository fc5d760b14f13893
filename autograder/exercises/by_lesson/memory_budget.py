"""Lesson 13."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from autograder.exercises.base import Check, Losses, adam, mlp, mse
from autograder.exercises.budget import BudgetedExercise
from autograder.exercises.conditions import returns_values
from autograder.measuring.recorder import Recording

# With fewer rows, the gradients and the optimizer's state would take up much of a budget.
_FEWEST_ROWS = 200


class TaggedDocuments(BudgetedExercise):
    id = "tagged-documents"
    signature = "tagger, optimizer, documents, epochs"
    share = 0.5
    advice = "Free each document's saved tensors before the next document's are made."
    hints = (
        "The documents go through the model one at a time. But when are their saved tensors freed?",
        "Each document needs a backward call of its own. `.grad` adds the results up.",
        "The documents differ in length, and every word must count equally. What should a document's "
        "summed loss be divided by?",
    )

    def build(self) -> None:
        rows = max(self.size, _FEWEST_ROWS)
        lengths = [rows * eighths // 8 for eighths in (8, 3, 7, 8, 5, 8, 6, 7)]
        self.tagger = mlp(8, 24, 24, 24, 5)
        self.documents = [(torch.randn(length, 8), torch.randint(5, (length,))) for length in lengths]
        self.optimizer = adam(self.tagger)

    def losses(self, step: int) -> Losses:
        words, tags = (torch.cat(part) for part in zip(*self.documents, strict=True))
        return {"tagging": cross_entropy(self.tagger(words), tags)}

    def plain_epoch(self) -> None:
        self.optimizer.zero_grad()
        scores = torch.cat([self.tagger(words) for words, _ in self.documents])
        cross_entropy(scores, torch.cat([tags for _, tags in self.documents])).backward()
        self.optimizer.step()

    def slips(self, step: int) -> Losses:
        means = torch.stack([cross_entropy(self.tagger(words), tags) for words, tags in self.documents])
        lengths = torch.tensor([len(tags) for _, tags in self.documents])
        unequal = "so a word in a short document counts for more than a word in a long one."
        return {
            f"That is the mean of the documents' means, {unequal}": means.mean(),
            f"That is the sum of the documents' means, {unequal}": means.sum(),
            "Only the last document counts: the gradients were cleared between documents.": (
                means[-1] * lengths[-1] / lengths.sum()
            ),
        }


class Simulator(nn.Module):
    """One time step. Each row changes by an amount that depends on the row above it."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.rule = nn.Parameter(torch.randn(width, width) / width)

    def forward(self, state: Tensor) -> Tensor:
        return state.addmm(state.roll(1, 0).tanh(), self.rule, alpha=0.1)


class LongSimulation(BudgetedExercise):
    id = "long-simulation"
    signature = "simulator, optimizer, start, target, steps, epochs"
    share = 0.65
    advice = "Count the states that checkpoints keep, plus the steps that backward runs again at one time."
    hints = (
        "A checkpoint keeps its input. One time step saves one tensor of that same size. So what does a "
        "checkpoint around each step gain?",
        "With one checkpoint around all the steps, backward rebuilds the whole graph at once. Try something "
        "between the two.",
        "Write a function that takes a state through several steps, and checkpoint each call of it. "
        "Make sure that no step is left out.",
    )
    steps = 40

    def build(self) -> None:
        self.simulator = Simulator(8)
        rows = max(self.size, _FEWEST_ROWS)
        self.start, self.target = torch.randn(rows, 8), torch.randn(rows)
        self.optimizer = adam(self.simulator)

    def losses(self, step: int) -> Losses:
        state = self.start
        for _ in range(self.steps):
            state = self.simulator(state)
        return {"fit": mse(state.sum(dim=1), self.target)}


class LargeValidationSet(BudgetedExercise):
    id = "large-validation-set"
    signature = "model, optimizer, inputs, targets, validation_inputs, validation_targets, epochs"
    share = 0.45
    advice = "Even with no graph, each layer's output has a row for every row that you pass in at once."
    hints = (
        "Which is larger, the training batch or the validation set? That one sets the peak.",
        "Switching recording off helps, but the input and output of one layer must still exist together.",
        "Evaluate a slice at a time. The last slice may be shorter, so add up the squared errors, and "
        "divide once at the end.",
    )

    def build(self) -> None:
        rows = max(self.size, _FEWEST_ROWS)
        self.model = mlp(8, 64, 64, 1)
        self.inputs, self.targets = torch.randn(rows // 5, 8), torch.randn(rows // 5, 1)
        # No more, or the buffer that a kept `mse_loss` can own would count as a leak.
        many = 3 * rows + 5
        self.validation_inputs, self.validation_targets = torch.randn(many, 8), torch.randn(many, 1)
        self.optimizer = adam(self.model)

    def losses(self, step: int) -> Losses:
        return {"fit": mse(self.model(self.inputs), self.targets)}

    def validation_loss(self) -> Tensor:
        return mse(self.model(self.validation_inputs), self.validation_targets)

    def plain_epoch(self) -> None:
        super().plain_epoch()
        self.validation_loss()

    def conditions(self, recording: Recording, returned: Any) -> Iterator[Check]:
        yield from super().conditions(recording, returned)
        curve = self.after_each_step(recording, self.validation_loss)
        check = returns_values("validation loss", returned, curve)
        reminder = "Every validation row must count equally, also in a last slice that is shorter."
        yield check if check.passed else replace(check, message=f"{check.message} {reminder}")
