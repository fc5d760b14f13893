"""Lesson 5."""

import torch
from torch import Tensor

from autograder.exercises.base import WIDTH, Exercise, Losses, adam, mlp, mse, slope


class Potential(Exercise):
    needs_higher_derivative = True

    def build(self) -> None:
        self.model = mlp(1, WIDTH, 32, 1)
        r = 0.95 + 2 * torch.rand(self.size, 1)
        self.energy, self.force = 1 / r, 1 / r**2
        self.r = r.requires_grad_()
        self.optimizer = adam(self.model)

    def losses(self, step: int) -> Losses:
        return {
            "energy": mse(self.model(self.r), self.energy),
            "force": mse(-slope(self.model)(self.r), self.force),
        }


class EnergyAndForce(Potential):
    id = "energy-and-force"
    signature = "model, optimizer, r, energy, force, epochs"
    hints = (
        "Which node is made only once, before the loop? What does it save?",
        "The force is a derivative with respect to `r`, so the path from `r` to the model must be recorded.",
        "`create_graph=True` is needed here. Look instead at where `inputs` is computed.",
    )


class ForceTargets(Potential):
    id = "force-targets"
    signature = "model, optimizer, r, epochs"
    hints = (
        "This loop fails at step 0. Which call before the loop has already walked a graph?",
        "`grad` returns `force` with no graph. Does `energy` have one?",
        "A target should have no graph. But you need the graph of `energy` until `force` has been computed.",
    )


class DampedSpring(Exercise):
    id = "damped-spring"
    signature = "model, optimizer, t, duration, observed, epochs"
    needs_higher_derivative = True
    hints = (
        "There are two faults. "
        "For the one that raises an error, find a node that is made once and saves a tensor.",
        "Print `requires_grad` for `velocity` and for `acceleration`. The loss must train through both.",
        "One flag only keeps the old graph. The other also records a graph for the derivative.",
    )

    def build(self) -> None:
        self.model = mlp(1, WIDTH, 1)
        self.duration = 1.5 + torch.rand(()).item()
        t = self.duration * torch.rand(self.size, 1)
        self.observed = torch.exp(-t / 4) * torch.cos(2 * t)
        self.t = t.requires_grad_()
        self.optimizer = adam(self.model)

    def _position(self, t: Tensor) -> Tensor:
        return self.model(t / self.duration)

    def _motion(self) -> tuple[Tensor, Tensor, Tensor]:
        velocity = slope(self._position)
        return self._position(self.t), velocity(self.t), slope(velocity)(self.t)

    def _terms(self, position: Tensor, velocity: Tensor, acceleration: Tensor) -> Losses:
        residual = acceleration + 0.5 * velocity + 4 * position
        return {"data": mse(position, self.observed), "physics": residual.square().mean()}

    def losses(self, step: int) -> Losses:
        return self._terms(*self._motion())

    def slips(self, step: int) -> Losses:
        position, velocity, acceleration = self._motion()
        data, physics = self._terms(position, velocity, acceleration.detach()).values()
        return {"The acceleration enters the loss as a constant: it has no graph.": data + physics}
