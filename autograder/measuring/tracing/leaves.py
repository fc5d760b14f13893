"""What happens to each leaf: who gives it a gradient, who updates it, and whether it is cleared between."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import torch
from torch import nn

from autograder.internals.operations import version_of
from autograder.measuring.graph import memory_of
from autograder.measuring.names import named_tensors, variables_of
from autograder.measuring.places import Stack
from autograder.measuring.tracing.facts import Call, Event, Uncleared
from autograder.measuring.tracing.identity import ByIdentity
from autograder.measuring.tracing.timeline import Timeline


@dataclass(eq=False, slots=True)
class Leaf:
    name: str
    is_parameter: bool
    made_at: Stack = ()
    named: bool = False
    in_module: bool = False
    in_optimizer: bool = False
    used_in_graph: bool = False
    differentiated: int = -1  # the clock of the last backward or grad call that reached it
    is_probed: bool = False  # autograd.grad has been asked about a graph that it is part of
    fed_by: Call | None = None  # the last call that added to its .grad
    grad_was_read: bool = False
    changed: int = -1
    updated_by_hand: bool = False
    last_written: int = -1  # the iteration
    is_maintained: bool = False  # written again and again, as a moving average or a target network is
    spent_by: Event | None = None  # the update that used the gradient that is still in .grad
    spent_grad: tuple[int, int] = field(default=(0, 0))
    added_by: Call | None = None  # the call that added to that spent gradient

    @property
    def is_trained(self) -> bool:
        return self.in_optimizer or self.updated_by_hand


class Leaves:
    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self._records: ByIdentity[Leaf] = ByIdentity()
        self.known = self._records.get
        self._uncleared: dict[object, Uncleared] = {}

    def of(self, tensor: torch.Tensor) -> Leaf:
        leaf = self._records.get(tensor)
        if leaf is None:
            shape = "" if nn.parameter.is_lazy(tensor) else f" of shape {list(tensor.shape)}"
            leaf = Leaf(f"a tensor{shape}", isinstance(tensor, nn.Parameter))
            self._records.set(tensor, leaf)
        return leaf

    def all(self) -> list[Leaf]:
        return list(self._records.values.values())

    def sharing_memory(self, memory: int) -> Leaf | None:
        return next((leaf for tensor, leaf in self._records.items() if memory_of(tensor) == memory), None)

    def learn_names(self) -> None:
        for frame in reversed(self._timeline.frames()):
            for name, tensor in named_tensors(variables_of(frame)).items():
                leaf = self._records.get(tensor)
                if leaf is not None and not leaf.named:
                    leaf.name, leaf.named = f"`{name}`", True

    def before_accumulating(self, tensors: Iterable[torch.Tensor], call: Call) -> None:
        for tensor in tensors:
            leaf = self.of(tensor)
            leaf.fed_by, leaf.grad_was_read = call, False
            if leaf.spent_by is not None:
                grad = tensor.grad
                # Zeroing through .data leaves the version as it was, so the values decide.
                if grad is not None and _mark(grad) == leaf.spent_grad and _has_values(grad):
                    leaf.added_by = call
                else:
                    leaf.spent_by = leaf.added_by = None

    def after_accumulating(self, tensors: Iterable[torch.Tensor]) -> None:
        for tensor in tensors:
            leaf = self.of(tensor)
            if leaf.added_by is not None and tensor.grad is not None:
                leaf.spent_grad = _mark(tensor.grad)

    def updated(self, tensors: Iterable[torch.Tensor], step: Event) -> None:
        """`step` has used the gradients of `tensors`."""
        self._timeline.updates += 1
        doubled = []
        for tensor in tensors:
            leaf, grad = self.of(tensor), tensor.grad
            if grad is None:
                leaf.spent_by = leaf.added_by = None
                continue
            if leaf.added_by and leaf.spent_by and id(grad) == leaf.spent_grad[0]:
                doubled.append((leaf, leaf.added_by, leaf.spent_by))
            leaf.changed, leaf.spent_by, leaf.spent_grad, leaf.added_by = step.clock, step, _mark(grad), None
        if doubled and (key := doubled[0][1].at.stack[:1]) not in self._uncleared:
            self.learn_names()
            _, call, earlier = doubled[0]
            self._uncleared[key] = Uncleared(call, earlier, step, tuple(leaf.name for leaf, _, _ in doubled))

    def has_new_gradient(self, tensor: torch.Tensor) -> bool:
        grad = tensor.grad
        return grad is not None and _mark(grad) != self.of(tensor).spent_grad and _has_values(grad)

    def written(self, tensor: torch.Tensor, at: Event) -> None:
        leaf = self._records.get(tensor)
        if leaf is None:
            return
        if leaf.last_written not in (-1, at.iteration):
            leaf.is_maintained = True
        leaf.changed, leaf.last_written = at.clock, at.iteration
        if leaf.differentiated < 0:  # an initial value
            return
        leaf.updated_by_hand = True
        if leaf.grad_was_read and not leaf.in_optimizer:
            self.updated([tensor], at)
        else:
            self._timeline.updates += 1

    def facts(self) -> list[Uncleared]:
        return list(self._uncleared.values())


def _mark(grad: torch.Tensor) -> tuple[int, int]:
    return id(grad), version_of(grad)


def _has_values(grad: torch.Tensor) -> bool:
    return bool((grad.coalesce().values() if grad.is_sparse else grad).any())
