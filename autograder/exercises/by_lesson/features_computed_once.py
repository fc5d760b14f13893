"""Lesson 4."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from torch.optim import Optimizer

from autograder.exercises.base import WIDTH, Check, Exercise, Losses, adam, mlp, mse
from autograder.exercises.conditions import PassCounter, moved
from autograder.measuring.recorder import Recording


class Critic(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.encoder = mlp(16, WIDTH, WIDTH)
        self.head = mlp(WIDTH, WIDTH, 1)

    def encode(self, observations: Tensor) -> Tensor:
        return self.encoder(observations)

    def value(self, features: Tensor) -> Tensor:
        return self.head(features)


class ValueFitting(Exercise):
    signature = "model, optimizer, observations, target, epochs"

    def build(self) -> None:
        self.model = Critic()
        self.observations, self.target = torch.randn(self.size, 16), torch.randn(self.size, 1)
        self.passes = PassCounter("encoder", self.model.encoder, self.size, self.build_optimizers())

    def build_optimizers(self) -> Optimizer:
        """Returns the one that steps last."""
        self.optimizer = adam(self.model)
        return self.optimizer

    def features(self) -> Tensor:
        return self.model.encode(self.observations)


class FrozenFeatures(ValueFitting):
    id = "ppo-frozen-features"
    hints = (
        "The features are the same in every epoch. What does `features` have, besides its values?",
        "The optimizer holds the encoder too, and moves every parameter that has a gradient.",
        "For the head, the features should be like any other data: a tensor with no graph.",
    )

    def losses(self, step: int) -> Losses:
        return {"value": mse(self.model.value(self.features().detach()), self.target)}

    def conditions(self, recording: Recording, returned: Any) -> Iterator[Check]:
        yield self.passes.at_most(1)
        still = not moved("model.encoder", recording)
        yield Check("encoder frozen", still, "The encoder did not move." if still else "The encoder moved.")


class LearnedFeatures(ValueFitting):
    id = "ppo-learned-features"
    hints = (
        "After the first step, are the stored features still what the encoder would give?",
        "A gradient is right only for the weights that were used in the forward pass.",
        "Every step changes the encoder, so you cannot avoid running it again after each step.",
    )

    def losses(self, step: int) -> Losses:
        return {"value": mse(self.model.value(self.features()), self.target)}


class DeferredEncoder(ValueFitting):
    id = "ppo-deferred-encoder"
    signature = "model, head_optimizer, encoder_optimizer, observations, target, epochs"
    hints = (
        "Split the graph at the features. One part is walked in every epoch, and the other only once.",
        "A walk ends at a leaf. If the leaf requires grad, its `.grad` adds up over the epochs.",
        "`backward()` can start from a tensor of any shape, if you give it the gradient to start with.",
    )

    def build(self) -> None:
        super().build()
        self.past_heads: list[dict[str, Tensor]] = []

    def build_optimizers(self) -> Optimizer:
        self.head_optimizer, self.encoder_optimizer = adam(self.model.head), adam(self.model.encoder)
        return self.encoder_optimizer

    def schedule(self) -> list[tuple[str, ...]]:
        return [*[("head_optimizer",)] * self.epochs, ("encoder_optimizer",)]

    def advance(self, step: int) -> None:
        self.past_heads.append(dict(self.model.head.named_parameters()))

    def _past_losses(self) -> Tensor:
        features = self.features()
        values = [torch.func.functional_call(self.model.head, head, features) for head in self.past_heads]
        return torch.stack([mse(value, self.target) for value in values])

    def losses(self, step: int) -> Losses:
        if step < self.epochs:
            return {"value": mse(self.model.value(self.features()), self.target)}
        return {"value": self._past_losses().sum()}

    def slips(self, step: int) -> Losses:
        if step < self.epochs:
            return {}
        return {"The encoder got the last epoch's gradient, not the sum over all.": self._past_losses()[-1]}

    def conditions(self, recording: Recording, returned: Any) -> Iterator[Check]:
        yield self.passes.at_most(1)


class CatalogueEmbeddings(Exercise):
    id = "catalogue-embeddings"
    signature = "item_tower, user_tower, optimizer, items, batches, epochs"
    hints = (
        "How many backward calls reach the item tower's graph in one epoch?",
        "The weights change once in each epoch. So the embeddings are right for one epoch, and no longer.",
        "The gradients of all the batches in an epoch must go through the item tower in a single walk.",
    )

    def build(self) -> None:
        self.item_tower, self.user_tower = mlp(16, WIDTH, 8), mlp(12, WIDTH, 8)
        self.items = torch.randn(self.size, 16)
        self.batches = [(torch.randn(32, 12), torch.randint(self.size, (32,))) for _ in range(3)]
        self.optimizer = adam(self.item_tower, self.user_tower)
        self.passes = PassCounter("item tower", self.item_tower, self.size, self.optimizer)

    def losses(self, step: int) -> Losses:
        embeddings = self.item_tower(self.items)
        each = [
            cross_entropy(self.user_tower(users) @ embeddings.T, chosen) for users, chosen in self.batches
        ]
        return {"ranking": torch.stack(each).sum()}

    def conditions(self, recording: Recording, returned: Any) -> Iterator[Check]:
        yield self.passes.at_most(self.epochs)
