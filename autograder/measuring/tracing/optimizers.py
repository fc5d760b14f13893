"""Which parameters each optimizer holds, against those that backward really reaches."""

import weakref
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field

import torch
from torch import nn
from torch.optim import Optimizer

from autograder.measuring.graph import memory_of
from autograder.measuring.names import modules_in, unregistered_parameters, variables_of
from autograder.measuring.places import Stack
from autograder.measuring.tracing.facts import Cut, Discarded, Event, Fact, StaleOptimizer
from autograder.measuring.tracing.leaves import Leaf, Leaves
from autograder.measuring.tracing.timeline import Timeline

_STEPS_REMEMBERED = 8
_ADDITIONS_REMEMBERED = 256


@dataclass(eq=False)
class _History:
    built: Stack = ()
    cleared: Stack = ()
    steps: deque[Event] = field(default_factory=lambda: deque(maxlen=_STEPS_REMEMBERED))
    held: list[Leaf] = field(default_factory=list)  # at its last step, those that require grad
    ever_had_gradient: bool = False
    discarded: Discarded | None = None


@dataclass(frozen=True)
class _Addition:
    """Parameters put into a model that an optimizer was already built for."""

    at: Event
    leaves: list[Leaf]
    siblings: set[Leaf]


class Optimizers:
    def __init__(self, timeline: Timeline, leaves: Leaves) -> None:
        self._timeline = timeline
        self._leaves = leaves
        self._alive: weakref.WeakKeyDictionary[Optimizer, _History] = weakref.WeakKeyDictionary()
        self._stepped: dict[Stack, _History] = {}  # the latest one built at each line
        self._additions: deque[_Addition] = deque(maxlen=_ADDITIONS_REMEMBERED)
        self._left_out: dict[Stack, tuple[StaleOptimizer, list[Leaf]]] = {}
        self._idle: dict[Stack, tuple[StaleOptimizer, list[Leaf]]] = {}

    def built(self, optimizer: Optimizer) -> None:
        self._alive.setdefault(optimizer, _History(self._timeline.site().stack))
        for tensor in _parameters(optimizer):
            self._leaves.of(tensor).in_optimizer = True

    def cleared(self, optimizer: Optimizer) -> None:
        history = self._alive.setdefault(optimizer, _History())
        if not history.ever_had_gradient:
            history.cleared = self._timeline.site().stack

    def registered(self, parent: nn.Module, _name: str, part: nn.Module | nn.Parameter | None) -> None:
        if isinstance(part, nn.Parameter):
            self._leaves.of(part).in_module = True
        if not self._alive or not isinstance(part, nn.Module | nn.Parameter):
            return
        siblings = {leaf for leaf in map(self._leaves.of, parent.parameters()) if leaf.in_optimizer}
        if siblings:
            added = map(self._leaves.of, part.parameters() if isinstance(part, nn.Module) else [part])
            self._additions.append(_Addition(self._timeline.now(), list(added), siblings))

    def about_to_step(self, optimizer: Optimizer) -> None:
        history = self._alive.setdefault(optimizer, _History())
        if history.ever_had_gradient:
            return
        tensors = list(_parameters(optimizer))
        if any(tensor.grad is not None for tensor in tensors):
            history.ever_had_gradient, history.discarded = True, None
            return
        since = history.steps[-1].clock if history.steps else -1
        calls = [leaf.fed_by for leaf in map(self._leaves.of, tensors) if leaf.fed_by]
        if not history.discarded and (fed := next((call for call in calls if call.at.clock > since), None)):
            history.discarded = Discarded(fed, history.cleared, self._timeline.now())

    def stepped(self, optimizer: Optimizer, step: Event) -> None:
        history = self._alive.get(optimizer) or self._alive.setdefault(optimizer, _History())
        tensors = [tensor for tensor in _parameters(optimizer) if tensor.requires_grad]
        history.held = [self._leaves.of(tensor) for tensor in tensors]
        for leaf in history.held:
            leaf.in_optimizer = True
        since = history.steps[-1].clock if history.steps else -1
        if not history.steps:
            self._stepped[history.built or step.stack] = history
            self._leaves.learn_names()
            self._check_unregistered(history, step)
        history.steps.append(step)
        if self._additions:
            self._check_additions(history, step)
        was_reached = any(leaf.differentiated > since for leaf in history.held)
        if not (was_reached or any(map(self._leaves.has_new_gradient, tensors))):  # as when assigned by hand
            self._check_idle(history, step, since)
        self._leaves.updated(tensors, step)
        self._timeline.close_iteration()

    def first_step_on(self, memory: int, after: int) -> Event | None:
        steps = [
            step
            for optimizer, history in self._alive.items()
            if any(memory_of(tensor) == memory for tensor in _parameters(optimizer))
            for step in history.steps
            if step.clock > after
        ]
        return min(steps, key=lambda step: step.clock, default=None)

    def starved(self) -> Iterator[tuple[Event, list[Leaf]]]:
        """Each optimizer's last step, and the parameters that backward no longer reaches, or never did."""
        for history in self._stepped.values():
            recent = history.steps[max(len(history.steps) - 3, 0)].clock if len(history.steps) > 2 else 0
            leaves = [
                leaf for leaf in history.held if leaf.differentiated < recent and not leaf.is_maintained
            ]
            if leaves:
                yield history.steps[-1], leaves

    def facts(self, cuts: list[Fact]) -> list[Fact]:
        """`cuts` starve parameters too. The most specific account of why comes first."""

        def still_left_out(found: dict[Stack, tuple[StaleOptimizer, list[Leaf]]]) -> list[Fact]:
            return [fact for fact, leaves in found.values() if not all(leaf.is_trained for leaf in leaves)]

        discarded = [history.discarded for history in self._stepped.values() if history.discarded]
        if left_out := still_left_out(self._left_out):
            cuts = [fact for fact in cuts if not (isinstance(fact, Cut) and fact.starved)]
        return [*left_out, *cuts, *discarded] or still_left_out(self._idle)

    def _check_additions(self, history: _History, step: Event) -> None:
        for addition in list(self._additions):
            orphans = [leaf for leaf in addition.leaves if not leaf.is_trained]
            fed = [leaf for leaf in orphans if leaf.fed_by]
            if fed and not addition.siblings.isdisjoint(history.held):
                self._note(self._left_out, history, step, addition.at.stack, fed)
                self._additions.remove(addition)
            elif not orphans:
                self._additions.remove(addition)

    def _check_unregistered(self, history: _History, step: Event) -> None:
        for frame in self._timeline.frames():
            for model in modules_in(variables_of(frame)):
                leaves = [self._leaves.of(tensor) for tensor in unregistered_parameters(model)]
                fed = [leaf for leaf in leaves if leaf.fed_by and leaf.made_at and not leaf.is_trained]
                if fed and any(self._leaves.of(tensor) in history.held for tensor in model.parameters()):
                    names = tuple(leaf.name for leaf in fed)
                    fact = StaleOptimizer(history.built, step, fed[0].made_at, names, is_unregistered=True)
                    self._left_out.setdefault(fed[0].made_at[:1], (fact, fed))

    def _check_idle(self, history: _History, step: Event, since: int) -> None:
        orphans = [
            leaf
            for leaf in self._leaves.all()
            if not leaf.is_trained and leaf.fed_by and leaf.fed_by.at.clock > since
        ]
        calls = {leaf.fed_by for leaf in orphans}
        if orphans and not any(leaf.is_trained and leaf.fed_by in calls for leaf in self._leaves.all()):
            self._note(self._idle, history, step, (), orphans)

    def _note(
        self,
        found: dict[Stack, tuple[StaleOptimizer, list[Leaf]]],
        history: _History,
        step: Event,
        replaced: Stack,
        leaves: list[Leaf],
    ) -> None:
        key = (replaced or history.built or step.stack)[:1]
        if key not in found:
            self._leaves.learn_names()
            names = tuple(leaf.name for leaf in leaves)
            found[key] = StaleOptimizer(history.built, step, replaced, names), leaves


def _parameters(optimizer: Optimizer) -> Iterator[torch.Tensor]:
    return (tensor for group in optimizer.param_groups for tensor in group["params"])
