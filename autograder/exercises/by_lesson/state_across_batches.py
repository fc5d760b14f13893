"""Lesson 8."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn

from autograder.exercises.base import WIDTH, Check, Exercise, Losses, adam, mlp, mse
from autograder.exercises.conditions import GraphCounter
from autograder.measuring.recorder import Recording


class Recurrent(Exercise):
    def build(self) -> None:
        self.cell, self.head = nn.RNNCell(8, WIDTH), nn.Linear(WIDTH, 1)
        rows, ticks = self.size // 2, 3 + self.size % 2
        self.chunks = [(torch.randn(ticks, rows, 8), torch.randn(rows, 1)) for _ in range(self.epochs)]
        self.state = torch.randn(rows, WIDTH).tanh()
        self.first_state = self.state.clone()
        self.optimizer = adam(self.cell, self.head)

    def unroll(self, xs: Tensor, state: Tensor) -> Tensor:
        for x in xs:
            state = self.cell(x, state)
        return state

    def advance(self, step: int) -> None:
        self.state = self.unroll(self.chunks[step][0], self.state)


class CarriedState(Recurrent):
    id = "carried-state"
    signature = "cell, head, optimizer, chunks, state"
    hints = (
        "At the start of the second chunk, what is `state.grad_fn`?",
        "Two things pass from chunk to chunk: the state's value and its graph. You want only the value.",
        "Detach once for each chunk. If you detach at every tick, gradients cannot reach earlier ticks.",
    )

    def losses(self, step: int) -> Losses:
        xs, y = self.chunks[step]
        return {"fit": mse(self.head(self.unroll(xs, self.state)), y)}

    def slips(self, step: int) -> Losses:
        xs, y = self.chunks[step]
        states = {
            "The gradient stops at the last tick; it should reach back to the chunk's start.": self.cell(
                xs[-1], self.unroll(xs[:-1], self.state).detach()
            ),
            "The state was reset to zero; its value should carry on.": self.unroll(xs, 0 * self.state),
            "Each chunk starts from the first state; it should carry on.": self.unroll(xs, self.first_state),
        }
        return {explanation: mse(self.head(state), y) for explanation, state in states.items()}


class RunningMean(Exercise):
    id = "running-mean"
    signature = "encoder, head, optimizer, batches, mean"
    hints = (
        "After two batches, which graphs does `mean` lead back to?",
        "The features are used twice: in the loss, and to update the mean. Which use needs their graph?",
        "No gradient may pass through the mean. So it is not enough to detach only the old mean.",
    )

    def build(self) -> None:
        self.encoder, self.head = mlp(16, WIDTH, 32), nn.Linear(32, 1)
        self.batches = [
            (1 + torch.randn(self.size, 16), torch.randn(self.size, 1)) for _ in range(self.epochs)
        ]
        self.mean = 0.1 * torch.randn(32)
        self.optimizer = adam(self.encoder, self.head)
        self.graphs = GraphCounter(self.encoder, self.optimizer)

    def _updated_mean(self, step: int) -> Tensor:
        return 0.9 * self.mean + 0.1 * self.encoder(self.batches[step][0]).mean(0)

    def _loss(self, step: int, mean: Tensor) -> Tensor:
        x, y = self.batches[step]
        return mse(self.head(self.encoder(x) - mean), y)

    def losses(self, step: int) -> Losses:
        return {"fit": self._loss(step, self._updated_mean(step).detach())}

    def slips(self, step: int) -> Losses:
        return {
            "A gradient flows through this batch's share of the mean.": self._loss(
                step, self._updated_mean(step)
            ),
            "The mean does not yet include this batch.": self._loss(step, self.mean),
        }

    def advance(self, step: int) -> None:
        self.mean = self._updated_mean(step)

    def conditions(self, recording: Recording, returned: Any) -> Iterator[Check]:
        yield self.graphs.steady()


class LogProbBuffer(Exercise):
    id = "log-prob-buffer"
    signature = "policy, optimizer, episodes"
    hints = (
        "How long are the two lists when the loss of the second episode is computed?",
        "Do not detach the log-probabilities. The policy learns through their graphs.",
        "After a step, the graphs of the entries are freed. Should the next episode still see those entries?",
    )

    def build(self) -> None:
        self.policy = mlp(8, WIDTH, 4)
        rows = self.size // 2
        self.episodes = [
            [(torch.randn(rows, 8), torch.randint(4, (rows,)), torch.randn(rows)) for _ in range(3)]
            for _ in range(self.epochs)
        ]
        self.optimizer = adam(self.policy)
        self.graphs = GraphCounter(self.policy, self.optimizer)

    def losses(self, step: int) -> Losses:
        states, actions, rewards = map(torch.stack, zip(*self.episodes[step], strict=True))
        log_probs = self.policy(states).log_softmax(-1).gather(-1, actions[..., None]).squeeze(-1)
        return {"policy": -(log_probs * rewards).mean()}

    def conditions(self, recording: Recording, returned: Any) -> Iterator[Check]:
        yield self.graphs.steady()
