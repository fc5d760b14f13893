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
        "The features are the same in every epoch. What comes with them, besides their values?",
        "The optimizer holds the encoder too, and moves any parameter that has a gradient.",
        "To the head, the features should look like a data set: numbers with no history.",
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
        "After the first step, do the stored features still come from the encoder's weights?",
        "A gradient is only right at the weights that made the forward pass.",
        "No trick can save the encoder's forward pass here: every step makes the last one out of date.",
    )

    def losses(self, step: int) -> Losses:
        return {"value": mse(self.model.value(self.features()), self.target)}


class DeferredEncoder(ValueFitting):
    id = "ppo-deferred-encoder"
    signature = "model, head_optimizer, encoder_optimizer, observations, target, epochs"
    hints = (
        "Split the graph in two at the features: a part walked in every epoch, and a part walked once.",
        "A leaf that requires grad ends the walk, and its `.grad` adds up over the epochs.",
        "backward() also works on a tensor that is not a scalar, if you hand it the gradient to start from.",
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
        "How many backward calls reach the item tower's graph within one epoch?",
        "The weights change once an epoch, so the embeddings are good for one epoch, and no longer.",
        "All of an epoch's batches must reach the item tower in a single walk.",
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
