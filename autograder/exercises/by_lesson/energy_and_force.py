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
        "Which node is made once, before the loop? What does it save?",
        "The force is a derivative with respect to `r`, so the path from `r` to the model must stay whole.",
        "The create_graph=True is needed. Look instead at where `inputs` is computed.",
    )


class ForceTargets(Potential):
    id = "force-targets"
    signature = "model, optimizer, r, epochs"
    hints = (
        "This one fails at step 0. Which call before the loop has already walked a graph?",
        "`force` comes out of autograd.grad with no history. What about `energy`?",
        "A target is data. The loss's graph should end at it, but only after the true force has been taken.",
    )


class DampedSpring(Exercise):
    id = "damped-spring"
    signature = "model, optimizer, t, duration, observed, epochs"
    needs_higher_derivative = True
    hints = (
        "There are two faults. For the loud one, look for a node that is made once and saves something.",
        "Check `requires_grad` on `velocity` and on `acceleration`. The loss must train through both.",
        "Keeping the old graph and building a graph of the derivative are two different requests.",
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
