"""Lesson 6."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from autograder.exercises.base import Exercise, Losses, adam, mse


def _solve(derivative: Callable[[Tensor], Tensor], start: Tensor, times: Tensor) -> Tensor:
    from torchdiffeq import odeint  # it imports SciPy, which the other lessons need not wait for

    return odeint(lambda _time, state: derivative(state), start, times, method="rk4")


class Epidemic(Exercise):
    signature = "S, beta, gamma, optimizer, batches, times"

    def build(self) -> None:
        self.S = nn.Parameter(4 + torch.rand(1))
        self.beta, self.gamma = (nn.Parameter(0.3 + 0.3 * torch.rand(1)) for _ in range(2))
        self.times = torch.arange(3.0)
        self.batches = [(1 + 3 * torch.rand(2), 1 + 4 * torch.rand(2, 2)) for _ in range(self.epochs)]
        self.optimizer = adam(self.S, self.beta, self.gamma)

    def _derivative(self, state: Tensor) -> Tensor:
        infections = self.beta * state[0] * state[1] / state.sum()
        recoveries = self.gamma * state[1]
        return torch.cat([-infections, infections - recoveries, recoveries])

    def losses(self, step: int) -> Losses:
        start, observed = self.batches[step]
        path = _solve(self._derivative, torch.cat([self.S, start]), self.times)
        return {"fit": mse(path[1:, 1:], observed)}


class OdeInitialState(Epidemic):
    id = "ode-initial-state"
    hints = (
        "The constructor runs only once. Which of its lines compute something from a parameter?",
        "Two attributes are copies. They keep their first values when the optimizer changes the parameters.",
        "Store the parameters themselves in the module. Compute everything else in `forward`.",
    )


class SirRewrapped(Epidemic):
    id = "sir-rewrapped"
    hints = (
        "Print the `grad_fn` of what `derivative` returns, and that of `y0`. What does `None` tell you?",
        "`torch.tensor` copies numbers into a new leaf, even with `requires_grad=True`. It is used twice.",
        "Join the tensors with an operation that autograd records, such as `torch.cat`.",
    )


class DrugClearance(Exercise):
    id = "drug-clearance"
    signature = "log_rate, volume, optimizer, doses, times, measured, epochs"
    hints = (
        "There are two faults, both in the constructor. One raises. The other leaves a `.grad` at `None`.",
        "Which tensors does the optimizer hold? Is `model.volume` one of them? Compare them with `is`.",
        "`nn.Parameter` always makes a new leaf. And the rate must change whenever `log_rate` does.",
    )

    def build(self) -> None:
        self.log_rate, self.volume = nn.Parameter(-1 - torch.rand(())), nn.Parameter(2 + torch.rand(()))
        self.doses, self.times = 1 + torch.rand(self.size // 4), torch.arange(3.0)
        self.measured = self.doses / 1.5 * torch.exp(-0.6 * self.times[:, None])
        self.optimizer = adam(self.log_rate, self.volume)

    def losses(self, step: int) -> Losses:
        amounts = _solve(lambda amount: -self.log_rate.exp() * amount, self.doses, self.times)
        return {"fit": mse(amounts / self.volume, self.measured)}
