"""Lesson 9."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, softplus

from autograder.exercises.base import WIDTH, Check, Exercise, Losses, adam, mlp, mse
from autograder.exercises.conditions import PassCounter
from autograder.measuring.recorder import Recording


class TwoHeads(Exercise):
    id = "two-heads"
    signature = "trunk, box_head, class_head, optimizer, images, boxes, labels, epochs"
    hints = (
        "The heads are separate. Which nodes do both backward calls go through?",
        "Detaching the features for one head stops the error. But then the trunk learns from one task only.",
        "The gradient of a sum is the sum of the gradients. Do you need two backward calls?",
    )

    def build(self) -> None:
        self.trunk = mlp(16, WIDTH, WIDTH)
        self.box_head, self.class_head = nn.Linear(WIDTH, 2), nn.Linear(WIDTH, 5)
        self.images, self.boxes = torch.randn(self.size, 16), torch.rand(self.size, 2)
        self.labels = torch.randint(5, (self.size,))
        self.optimizer = adam(self.trunk, self.box_head, self.class_head)
        self.passes = PassCounter("trunk", self.trunk, self.size, self.optimizer)

    def _terms(self, for_boxes: Tensor, for_classes: Tensor) -> Losses:
        return {
            "box": mse(self.box_head(for_boxes), self.boxes),
            "class": cross_entropy(self.class_head(for_classes), self.labels),
        }

    def losses(self, step: int) -> Losses:
        features = self.trunk(self.images)
        return self._terms(features, features)

    def slips(self, step: int) -> Losses:
        features = self.trunk(self.images)
        attached, cut = self._terms(features, features), self._terms(features.detach(), features.detach())
        return {
            "The trunk learns from the boxes alone.": attached["box"] + cut["class"],
            "The trunk learns from the classes alone.": cut["box"] + attached["class"],
        }

    def conditions(self, recording: Recording, returned: Any) -> Iterator[Check]:
        yield self.passes.at_most(self.epochs)


class GanTurns(Exercise):
    id = "gan-turns"
    signature = "generator, critic, generator_optimizer, critic_optimizer, batches"
    hints = (
        "The critic's backward call should not go into the generator's graph. The generator needs it later.",
        "`fake_score` was computed before the critic's step. Which critic does the generator need?",
        "Both turns can use the same fakes, if one turn detaches them. Each turn must run the critic.",
    )

    def build(self) -> None:
        self.generator, self.critic = mlp(4, WIDTH, 8), mlp(8, WIDTH, 1)
        self.batches = [
            (1 + torch.randn(self.size, 8), torch.randn(self.size, 4)) for _ in range(self.epochs)
        ]
        self.generator_optimizer, self.critic_optimizer = adam(self.generator), adam(self.critic)

    def schedule(self) -> list[tuple[str, ...]]:
        return [("critic_optimizer",), ("generator_optimizer",)] * self.epochs

    def losses(self, step: int) -> Losses:
        real, noise = self.batches[step // 2]
        fake_score = self.critic(self.generator(noise))
        if step % 2:
            return {"fooling": softplus(-fake_score).mean()}
        return {"real": softplus(-self.critic(real)).mean(), "fake": softplus(fake_score).mean()}

    def slips(self, step: int) -> Losses:
        if step % 2:
            return {}
        both = torch.stack([*self.losses(step).values(), *self.losses(step + 1).values()]).sum()
        return {"The other player's loss has added its gradient to the critic's.": both}


class ActorCritic(Exercise):
    id = "actor-critic"
    signature = "actor, critic, actor_optimizer, critic_optimizer, batches"
    hints = (
        "Which network's graph does `advantage` hold? Which losses use `advantage`?",
        "For the actor, the advantage only says how good an action was. Should that loss train the critic?",
        "One loss needs the graph of `advantage`. The other needs only its value.",
    )

    def build(self) -> None:
        self.actor, self.critic = mlp(8, WIDTH, 4), mlp(8, WIDTH, 1)
        self.batches = [
            (torch.randn(self.size, 8), torch.randint(4, (self.size, 1)), torch.randn(self.size, 1))
            for _ in range(self.epochs)
        ]
        self.actor_optimizer, self.critic_optimizer = adam(self.actor), adam(self.critic)

    def schedule(self) -> list[tuple[str, ...]]:
        return [("critic_optimizer", "actor_optimizer")] * self.epochs

    def _both(self, step: int) -> tuple[Tensor, Tensor]:
        states, actions, returns = self.batches[step // 2]
        advantage = returns - self.critic(states)
        log_probs = self.actor(states).log_softmax(1).gather(1, actions)
        return advantage.square().mean(), -(log_probs * advantage).mean()

    def losses(self, step: int) -> Losses:
        return {"own": self._both(step)[step % 2]}

    def slips(self, step: int) -> Losses:
        return {
            "The actor's loss has trained the critic, through the advantage.": torch.add(*self._both(step))
        }
