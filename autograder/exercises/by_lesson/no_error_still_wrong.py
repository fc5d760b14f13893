"""Lesson 14."""

import weakref
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from torch.optim import Optimizer

from autograder.exercises.base import WIDTH, Check, Exercise, Losses, adam, mlp, mse
from autograder.exercises.conditions import left_alone, moved
from autograder.measuring.recorder import Recording


class NoisyCodes(Exercise):
    id = "noisy-codes"
    signature = "encoder, decoder, optimizer, batches"
    hints = (
        "The encoder has a `.grad`. Which of the two terms does it come from?",
        "Print `requires_grad` for each tensor between the encoder and the decoder.",
        "A draw can be written as the mean plus the spread times some noise. Case 14.6 names that method.",
    )
    CODE_WIDTH = 4

    def build(self) -> None:
        self.encoder, self.decoder = mlp(16, WIDTH, 2 * self.CODE_WIDTH), mlp(self.CODE_WIDTH, WIDTH, 16)
        self.batches = list(torch.randn(self.epochs, self.size, 16))
        self.optimizer = adam(self.encoder, self.decoder)
        self._first_seed, self._steps_taken = int(torch.randint(2**30, ())), 0
        # The oracle must know the noise. So the first draw after the encoder depends on the step alone.
        self.optimizer.register_step_post_hook(lambda *_call: self._count_step())
        self.encoder.register_forward_hook(lambda *_call: self._seed_the_draw())

    def _count_step(self) -> None:
        self._steps_taken += 1

    def _seed_the_draw(self) -> None:
        torch.default_generator.manual_seed(self._first_seed + self._steps_taken)

    def _posterior(self, step: int) -> tuple[Tensor, Tensor, Tensor]:
        """The mean, the spread, and the noise of this step's draw."""
        mean, log_spread = self.encoder(self.batches[step]).chunk(2, dim=1)
        noise = torch.randn(mean.shape, generator=torch.Generator().manual_seed(self._first_seed + step))
        return mean, log_spread.exp(), noise

    def _losses_with(self, codes: Tensor, step: int) -> Losses:
        mean, spread, _ = self._posterior(step)
        divergence = (mean.square() + spread.square() - 1) / 2 - spread.log()
        return {"fit": mse(self.decoder(codes), self.batches[step]), "penalty": 0.1 * divergence.mean()}

    def losses(self, step: int) -> Losses:
        mean, spread, noise = self._posterior(step)
        return self._losses_with(mean + spread * noise, step)

    def slips(self, step: int) -> Losses:
        mean, spread, noise = self._posterior(step)
        codes = {
            "The encoder learns from the penalty alone: no gradient passes through the codes.": (
                (mean + spread * noise).detach()
            ),
            "The fit reaches the mean of the codes, but not their spread.": mean + (spread * noise).detach(),
            "The decoder was given the mean. It must be given a random draw.": mean,
        }
        return {why: torch.stack([*self._losses_with(z, step).values()]).sum() for why, z in codes.items()}


class BlockCounter:
    """Counts the blocks whose inner activations are in memory at the same time.

    A pass after the optimizer's last step is a report, and is not counted.
    """

    def __init__(self, blocks: nn.ModuleList, optimizer: Optimizer) -> None:
        self._activations: list[tuple[int, weakref.ref[torch.UntypedStorage]]] = []
        self._most = self._most_in_training = 0
        optimizer.register_step_post_hook(lambda *_call: setattr(self, "_most_in_training", self._most))
        for number, block in enumerate(blocks):
            block.get_submodule("1").register_forward_hook(partial(self._count, number))

    def _count(self, number: int, _layer: nn.Module, _inputs: Any, output: Tensor) -> None:
        self._activations = [(block, memory) for block, memory in self._activations if memory() is not None]
        self._activations.append((number, weakref.ref(output.untyped_storage())))
        self._most = max(self._most, len({block for block, _ in self._activations}))

    def at_most(self, allowed: int) -> Check:
        held = f"Blocks whose activations were in memory at the same time: {self._most_in_training}"
        if self._most_in_training <= allowed:
            return Check("checkpoints", True, f"{held}.")
        return Check(
            "checkpoints", False, f"{held}; the limit is {allowed}. Keep a checkpoint on each block."
        )


class FrozenEmbedding(Exercise):
    id = "frozen-embedding"
    signature = "embedding, blocks, head, optimizer, tokens, labels, epochs"
    hints = (
        "After one backward call, list the parameters whose `.grad` is None. Where does the graph start?",
        "Does the tensor that goes into the first checkpoint require a gradient?",
        "There are two forms of checkpoint. Only one of them looks at nothing but its inputs.",
    )

    def build(self) -> None:
        self.embedding = nn.Embedding(50, 16).requires_grad_(False)
        self.blocks = nn.ModuleList(mlp(16, WIDTH, 16) for _ in range(3))
        self.head = nn.Linear(16, 5)
        self.tokens, self.labels = torch.randint(50, (self.size, 6)), torch.randint(5, (self.size,))
        self.optimizer = adam(self.blocks, self.head)

    def arguments(self) -> list[Any]:
        # Not in `build`: the oracle's tensors have no memory of their own to watch.
        self._counter = BlockCounter(self.blocks, self.optimizer)
        return super().arguments()

    def losses(self, step: int) -> Losses:
        hidden = self.embedding(self.tokens).mean(dim=1)
        for block in self.blocks:
            hidden = block(hidden)
        return {"fit": cross_entropy(self.head(hidden), self.labels)}

    def conditions(self, recording: Recording, returned: Any) -> Iterator[Check]:
        yield self._counter.at_most(2)
        weight = self.embedding.weight
        if weight.requires_grad or weight.grad is not None or moved("embedding", recording):
            advice = "The embedding must stay frozen: unchanged, with requires_grad=False and no .grad."
            yield Check("embedding frozen", False, advice)
        else:
            yield Check("embedding frozen", True, "The embedding is still frozen, and has no .grad.")


class StayNearTheStart(Exercise):
    id = "stay-near-the-start"
    signature = "model, optimizer, inputs, targets, held_out, held_out_targets, epochs"
    hints = (
        "Print `distance` in each epoch. Is it what you expect, once the weights have moved?",
        "Two things here must remember earlier weights. Whose memory does each of them use?",
        "`detach()` makes no copy, and the values of a `state_dict()` are detached weights.",
    )

    def build(self) -> None:
        self.model = mlp(16, WIDTH, 1)
        self.inputs, self.held_out = torch.randn(2, self.size, 16)
        direction = nn.functional.normalize(torch.randn(16, 1), dim=0)
        # Training passes the weaker held-out signal on its way, so the best epoch is neither first nor last.
        self.targets, self.held_out_targets = 2 * self.inputs @ direction, 0.6 * self.held_out @ direction
        self.optimizer = adam(self.model)
        self._start = [weight.detach().clone() for weight in self.model.parameters()]

    def losses(self, step: int) -> Losses:
        pairs = zip(self.model.parameters(), self._start, strict=True)
        return {
            "fit": mse(self.model(self.inputs), self.targets),
            "distance": 0.1 * torch.stack([(now - start).square().sum() for now, start in pairs]).sum(),
        }

    def conditions(self, recording: Recording, returned: Any) -> Iterator[Check]:
        fault = self._fault_of_the_best_weights(recording, returned)
        yield Check("best weights", not fault, fault or "They are the weights of the best epoch.")

    def _fault_of_the_best_weights(self, recording: Recording, returned: Any) -> str | None:
        names = self.model.state_dict().keys()
        is_state = isinstance(returned, Mapping) and returned.keys() == names
        if not is_state or not all(isinstance(value, Tensor) for value in returned.values()):
            return "Return a dictionary of tensors, with the same keys as model.state_dict()."
        if attached := [name for name in names if returned[name].grad_fn is not None]:
            return f"The returned {attached[0]} still has a graph attached."
        errors = self.after_each_step(
            recording, lambda: mse(self.model(self.held_out), self.held_out_targets)
        )
        if not errors:
            return "No step was taken, so there is no best epoch."

        def is_from(epoch: int) -> bool:
            weights = self.tensors(recording.steps[epoch].after)
            pairs = [(returned[name], weights[f"model.{name}"]) for name in names]
            return all(a.shape == b.shape and torch.allclose(a.to(b), b, atol=1e-6) for a, b in pairs)

        best = int(torch.stack(errors).argmin())
        if is_from(best):
            return None
        found = next((f"those after epoch {e}" for e in range(len(errors)) if is_from(e)), "from no epoch")
        return f"The held-out error was lowest after epoch {best}, but the returned weights are {found}."


class MatchHiddenLayers(Exercise):
    id = "match-hidden-layers"
    signature = "student, teacher, optimizer, batches"
    hints = (
        "There are two faults. The first raises far from its cause: where was the saved tensor made?",
        "When it runs, look at the memory. What do the hooks keep, and how much of that is used again?",
        "The student's hidden output needs its graph, but only until this step's backward call.",
    )

    def build(self) -> None:
        self.student, self.teacher = mlp(16, WIDTH, 5), mlp(16, WIDTH, WIDTH, 5)
        self.batches = [
            (torch.randn(self.size, 16), torch.randint(5, (self.size,))) for _ in range(self.epochs)
        ]
        self.optimizer = adam(self.student)

    def losses(self, step: int) -> Losses:
        inputs, labels = self.batches[step]
        return {
            "fit": cross_entropy(self.student(inputs), labels),
            "match": mse(self.student[:2](inputs), self.teacher[:4](inputs)),
        }

    def conditions(self, recording: Recording, returned: Any) -> Iterator[Check]:
        yield left_alone("teacher", self.teacher, recording)
