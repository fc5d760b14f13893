"""The ways in which a value leaves the graph. Each method observes one kind of call."""

from collections.abc import Sequence
from types import FrameType
from typing import Any

import torch
from torch import Tensor

from autograder.internals.operations import autograd_is_delegated, caller_of_operation, decorated_code
from autograder.measuring.places import Stack, is_users, place_at
from autograder.measuring.tracing.cuts import Cuts, CutSite, Origins
from autograder.measuring.tracing.facts import CutKind
from autograder.measuring.tracing.leaves import Leaf, Leaves
from autograder.measuring.tracing.timeline import Site, Timeline

Arguments = tuple[Any, ...]
Keywords = dict[str, Any]

_SHAPE_FROM_SECOND = {"to", "type_as", "view_as", "expand_as", "reshape_as"}
_ITEMS_INSPECTED = 256
_NESTED_ITEMS_INSPECTED = 16


class Leaving:
    def __init__(self, timeline: Timeline, leaves: Leaves, cuts: Cuts) -> None:
        self._timeline = timeline
        self._leaves = leaves
        self._cuts = cuts
        self._grad_off_at: Stack | None = None
        self._first_numbers: dict[Site, object] = {}

    def grad_mode_set(self, frame: FrameType, enabled: bool) -> None:
        if enabled:
            self._grad_off_at = None
        elif self._grad_off_at is None:
            stack, code = self._timeline.site(frame).stack, decorated_code(frame)
            is_decorator = code is not None and is_users(code.co_filename)
            self._grad_off_at = (
                (place_at(code, code.co_firstlineno), *stack) if code and is_decorator else stack
            )

    def unrecorded(self, function: Any, args: Arguments, result: Any) -> None:
        """An ordinary operation whose result has no graph."""
        name = getattr(function, "__name__", "")
        tensors = tensors_in(args[:1] if name in _SHAPE_FROM_SECOND else args)
        sources = [tensor for tensor in tensors if tensor.requires_grad]
        origins = self._origins_of(tensors)
        if not (sources or origins) or any(result is source for source in sources) or autograd_is_delegated():
            return
        recording = torch.is_grad_enabled()
        first = result[0] if isinstance(result, tuple | list) else result
        is_continuous = first.is_floating_point() or first.is_complex()
        if not (recording and is_continuous) or name in ("sign", "sgn"):
            origins = _without_gradients(origins)
        if sources and not recording:
            stack = self._grad_off_at or self._timeline.site().stack
            origins += (self._cut(stack, "no_grad", "no_grad", sources, result),)
        elif sources and not is_continuous and by_user():
            origins += (self._cut(self._timeline.site().stack, "discrete", name.strip("_"), sources, None),)
        elif not is_continuous and any(cut.kind == "no_grad" for cut in origins):
            # Scores that only pick a winner would give no gradient with grad mode on either.
            origins = (self._cuts.site(self._timeline.site().stack, "discrete", name.strip("_")),)
        self._cuts.mark(result, origins)

    def detach(self, _function: Any, args: Arguments, _kwargs: Keywords, result: Any) -> None:
        self._cuts.mark(result, self._leave(tensors_in(args), "detach", ".detach()", result))

    def data(self, tensor: Tensor, alias: Tensor) -> None:
        self._cuts.mark(alias, self._leave([tensor], "data", ".data", alias))

    def to_number(self, function: Any, args: Arguments, _kwargs: Keywords, result: Any) -> None:
        node = args[0].grad_fn
        if node is not None and self._timeline.history(node).passed is not None:
            return  # logging a loss after its backward call
        name = "." * (function.__name__[0] != "_") + function.__name__.strip("_") + "()"
        origins = self._leave([args[0]], "number", name, None)
        self._cuts.became_numbers(origins, result if type(result) is float else 0.0)

    def copy(self, function: Any, args: Arguments, kwargs: Keywords, result: Any) -> None:
        is_method = function.__name__ == "new_tensor"
        tensors = tensors_in(args[is_method : is_method + 1] or [kwargs.get("data")], depth=4)
        if result.grad_fn is None and not any(result is tensor for tensor in tensors):
            name = ".new_tensor" if is_method else f"torch.{function.__name__}"
            origins = self._leave(tensors, "copy", name, result) if tensors else self._cuts.loose_numbers()
            if origins and not result.requires_grad and args and self._is_literal(args[-1]):
                return
            self._cuts.mark(result, origins)

    def wrapped(self, source: Tensor, leaf: Tensor, operation: str, caller: FrameType) -> None:
        """`leaf` has been given the values of `source`, with no graph between them."""
        if is_users(caller.f_code.co_filename) and not autograd_is_delegated():
            origins = _without_gradients(self._origins_of([source]))
            if source.requires_grad:
                origins += (self._cut(self._timeline.site().stack, "copy", operation, [source], leaf),)
            self._cuts.mark(leaf, origins)

    def _is_literal(self, data: object) -> bool:
        """A Python number counts as one until its line has been seen with another."""
        if type(data) not in (int, float):
            return False
        return self._first_numbers.setdefault(self._timeline.site(), data) == data

    def _leave(self, tensors: list[Tensor], kind: CutKind, operation: str, result: Any) -> Origins:
        """The origins of a value that has been explicitly taken from `tensors`."""
        origins = self._origins_of(tensors)
        sources = [tensor for tensor in tensors if tensor.requires_grad]
        if not (sources or origins) or not by_user() or autograd_is_delegated():
            return origins
        if kind in ("detach", "data"):
            origins = _without_gradients(origins)
        if sources:
            origins += (self._cut(self._timeline.site().stack, kind, operation, sources, result),)
        return origins

    def _cut(
        self, stack: Stack, kind: CutKind, operation: str, sources: list[Tensor], result: Any
    ) -> CutSite:
        cut = self._cuts.site(stack, kind, operation)
        self._cuts.take(cut, sources)
        if cut.successor is None and isinstance(result, Tensor) and not result.is_nested:
            for source in sources:
                if _could_be_rebound(self._leaves.known(source)) and result.shape == source.shape:
                    cut.successor = self._timeline.now()
        return cut

    def _origins_of(self, tensors: list[Tensor]) -> Origins:
        origins = self._cuts.origins.values
        constants = (tensor for tensor in tensors if id(tensor) in origins and not tensor.requires_grad)
        return tuple(cut for tensor in constants for cut in origins[id(tensor)])


def by_user() -> bool:
    return is_users(caller_of_operation().f_code.co_filename)


def tensors_in(values: Sequence[Any], depth: int = 1) -> list[Tensor]:
    found = []
    for value in values:
        if isinstance(value, Tensor):
            found.append(value)
        elif depth and type(value) in (list, tuple) and value:
            found += tensors_in(
                value[: _ITEMS_INSPECTED if depth == 1 else _NESTED_ITEMS_INSPECTED], depth - 1
            )
    return found


def _could_be_rebound(leaf: Leaf | None) -> bool:
    # A module refuses a plain tensor in the place of one of its parameters.
    return leaf is not None and leaf.fed_by is not None and not leaf.in_module


def _without_gradients(origins: Origins) -> Origins:
    # Whoever detaches a gradient or takes its sign does not mean to differentiate it.
    return tuple(cut for cut in origins if cut.kind != "gradient")
