"""Sorts the PyTorch calls that a run makes into writes, cuts and ordinary operations."""

from collections.abc import Callable, Sequence
from types import FrameType
from typing import Any

import torch
from torch import Tensor, nn

from autograder.internals.births import keep_noting
from autograder.internals.operations import (
    SET_GRAD_MODE,
    Observer,
    autograd_is_delegated,
    caller_of_operation,
    decorated_code,
)
from autograder.measuring.places import Stack, is_users, place_at
from autograder.measuring.tracing.consequences import Consequences
from autograder.measuring.tracing.cuts import Constant, Cuts, CutSite, Origins
from autograder.measuring.tracing.facts import CutKind
from autograder.measuring.tracing.leaves import Leaves
from autograder.measuring.tracing.timeline import Timeline
from autograder.measuring.tracing.writes import Writes

_TO_NUMBERS = {"item", "tolist", "numpy", "__float__", "__array__"}
_COPIES = {"tensor", "as_tensor", "asarray", "new_tensor"}
_ADDITIONS = {
    "add",
    "add_",
    "sub",
    "sub_",
    "__add__",
    "__radd__",
    "__iadd__",
    "__sub__",
    "__rsub__",
    "__isub__",
}
_AUGMENTED = {
    f"__i{name}__" for name in ("add", "sub", "mul", "truediv", "div", "floordiv", "mod", "pow", "or", "and")
}
_SHAPE_FROM_SECOND = {"to", "type_as", "view_as", "expand_as", "reshape_as"}
_NO_VALUES = {
    "size",
    "dim",
    "numel",
    "backward",
    "grad",
    "__len__",
    "__hash__",
    "__repr__",
    "__format__",
    "new",
}
_VIEW_ATTRIBUTES = {"T", "mT", "H", "mH", "real", "imag"}
_ITEMS_INSPECTED = 256
Arguments = tuple[Any, ...]
Keywords = dict[str, Any]


class Calls:
    def __init__(
        self,
        timeline: Timeline,
        leaves: Leaves,
        writes: Writes,
        cuts: Cuts,
        consequences: Consequences,
        after_recording: Callable[[], None],
    ) -> None:
        self._timeline = timeline
        self._leaves = leaves
        self._writes = writes
        self._cuts = cuts
        self._consequences = consequences
        self._after_recording = after_recording
        self._grad_off_at: list[Stack] = []

    def observer_for(self, function: Any) -> Observer | None:
        name = getattr(function, "__name__", "")
        if name in ("__get__", "__set__"):
            attribute = getattr(function.__self__, "__name__", "")
            if name == "__get__" and attribute in _VIEW_ATTRIBUTES:
                return self._operation
            return {
                ("__get__", "data"): self._data_read,
                ("__set__", "data"): self._data_set,
                ("__get__", "grad"): self._grad_read,
                ("__set__", "requires_grad"): self._flag_set,
            }.get((name, attribute))
        if function is SET_GRAD_MODE:
            return self._grad_mode_set
        if name == "requires_grad_":
            return self._flag_set
        if name in _TO_NUMBERS:
            return self._to_number
        if name in _COPIES:
            return self._copy
        if name == "detach":
            return self._detach
        if (
            name in _NO_VALUES
            or name.endswith("_like")
            or name.startswith(("new_", "is_", "_record_function"))
        ):
            return None
        if name in _AUGMENTED or name == "__setitem__" or name.endswith("_") and not name.endswith("__"):
            return self._write if name != "detach_" else None
        return self._operation

    def grad_turned_off(self, frame: FrameType) -> None:
        stack = self._timeline.site(frame).stack
        code = decorated_code(frame)
        if code is not None and is_users(code.co_filename):
            stack = (place_at(code, code.co_firstlineno), *stack)
        self._grad_off_at.append(stack)
        del self._grad_off_at[:-16]

    def grad_turned_on(self) -> None:
        self._grad_off_at.clear()

    def _grad_mode_set(self, _function: Any, args: Arguments, _kwargs: Keywords, _result: Any) -> None:
        if args[0]:
            self.grad_turned_on()
        else:
            self.grad_turned_off(caller_of_operation())

    def _operation(self, function: Any, args: Arguments, kwargs: Keywords, result: Any) -> None:
        keep_noting()
        if kwargs:
            if kwargs.get("inplace"):
                self._writes.record(args[0], by_layer=True)
            elif kwargs.get("max_norm") is not None and function is nn.functional.embedding:
                self._writes.record(args[1])
            for written in _tensors_in([kwargs.get("out")]):
                self._writes.record(written)
            args = (*args, *kwargs.values())
        output = result[0] if isinstance(result, tuple | list) and result else result
        if not isinstance(output, Tensor):
            return
        if output.grad_fn is not None and torch.is_grad_enabled():
            self._recorded(function, args, output)
        else:
            self._unrecorded(function, args, result)

    def _write(self, function: Any, args: Arguments, kwargs: Keywords, _result: Any) -> None:
        targets = _tensors_in(args[:1] or list(kwargs.values())[:1])
        for target in targets:
            self._writes.record(target)
        if len(targets) == 1 and not (targets[0].requires_grad and not torch.is_grad_enabled()):
            self._operation(function, args, kwargs, targets[0])

    def _recorded(self, function: Any, args: Arguments, output: Tensor) -> None:
        origins = self._cuts.origins.values
        constants: list[Constant] = []
        for tensor in _tensors_in(args):
            if type(tensor) is nn.Parameter:
                self._leaves.of(tensor).used_in_graph = True
            elif id(tensor) in origins and (not tensor.requires_grad or tensor is output):
                constants += [Constant(cut, tensor.numel() == 1) for cut in origins[id(tensor)]]
        if len(args) == 2 and type(args[1]) is float and function.__name__ in _ADDITIONS:
            constants += [Constant(cut, True, args[1]) for cut in self._cuts.loose_numbers()[-1:]]
        if constants:
            self._timeline.history(output.grad_fn).constants = tuple(constants)
        self._after_recording()

    def _unrecorded(self, function: Any, args: Arguments, result: Any) -> None:
        name = function.__name__
        tensors = _tensors_in(args[:1] if name in _SHAPE_FROM_SECOND else args)
        sources = [tensor for tensor in tensors if tensor.requires_grad]
        origins = self._origins_of(tensors)
        if not (sources or origins) or any(result is source for source in sources) or autograd_is_delegated():
            return
        recording = torch.is_grad_enabled()
        is_discrete = name in ("sign", "sgn") or not (
            isinstance(result, Tensor) and result.is_floating_point()
        )
        if not recording or is_discrete:
            origins = _without_gradients(origins)
        if sources and not recording:
            stack = self._grad_off_at[0] if self._grad_off_at else self._timeline.site().stack
            origins += (self._cut(stack, "no_grad", "no_grad", sources),)
        elif sources and is_discrete and _by_user():
            origins += (self._cut(self._timeline.site().stack, "discrete", name.strip("_"), sources),)
        if origins:
            self._cuts.mark(result, origins)

    def _cut(self, stack: Stack, kind: CutKind, operation: str, sources: list[Tensor]) -> CutSite:
        cut = self._cuts.site(stack, kind, operation)
        self._cuts.take(cut, sources)
        if cut.successor is None and any(
            (leaf := self._leaves.known(source)) and leaf.grad_was_read and not leaf.in_optimizer
            for source in sources
        ):
            cut.successor = self._timeline.now()
        return cut

    def _leave(self, tensors: list[Tensor], kind: CutKind, operation: str) -> Origins:
        """The origins of a value that the user's code has explicitly taken from `tensors`."""
        origins = self._origins_of(tensors)
        sources = [tensor for tensor in tensors if tensor.requires_grad]
        if not (sources or origins) or not _by_user() or autograd_is_delegated():
            return origins
        if kind in ("detach", "data"):
            origins = _without_gradients(origins)
        if sources:
            origins += (self._cut(self._timeline.site().stack, kind, operation, sources),)
        return origins

    def _detach(self, _function: Any, args: Arguments, _kwargs: Keywords, result: Any) -> None:
        if origins := self._leave(_tensors_in(args), "detach", ".detach()"):
            self._cuts.mark(result, origins)

    def _data_read(self, _function: Any, args: Arguments, _kwargs: Keywords, result: Any) -> None:
        self._writes.data_taken(args[0], result)
        if origins := self._leave([args[0]], "data", ".data"):
            self._cuts.mark(result, origins)

    def _data_set(self, _function: Any, args: Arguments, _kwargs: Keywords, _result: Any) -> None:
        if _by_user():
            self._leaves.written(args[0], self._timeline.now())

    def _to_number(self, function: Any, args: Arguments, _kwargs: Keywords, _result: Any) -> None:
        node = args[0].grad_fn
        if node is not None and self._timeline.history(node).passed is not None:
            return  # logging a loss after its backward call
        name = "float()" if function.__name__ == "__float__" else f".{function.__name__}()"
        self._cuts.became_numbers(self._leave([args[0]], "number", name))

    def _copy(self, function: Any, args: Arguments, kwargs: Keywords, result: Any) -> None:
        data = args[1:2] if function.__name__ == "new_tensor" else args[:1]
        tensors = _tensors_in(data or [kwargs.get("data")], depth=4)
        if result.grad_fn is not None or any(result is tensor for tensor in tensors):
            return
        name = ".new_tensor" if function.__name__ == "new_tensor" else f"torch.{function.__name__}"
        if origins := self._leave(tensors, "copy", name) if tensors else self._cuts.loose_numbers():
            self._cuts.mark(result, origins)

    def _grad_read(self, _function: Any, args: Arguments, _kwargs: Keywords, grad: Any) -> None:
        if not _by_user():
            return
        if grad is None:
            self._consequences.grad_was_missing(args[0])
        elif (leaf := self._leaves.known(args[0])) and (call := leaf.fed_by):
            leaf.grad_was_read = True
            if cut := self._cuts.sites.get((call.at.stack, "gradient")):
                self._cuts.mark(grad, (cut,))

    def _flag_set(self, _function: Any, args: Arguments, _kwargs: Keywords, _result: Any) -> None:
        if not args[0].requires_grad and isinstance(args[0], nn.Parameter):
            self._consequences.frozen_at = self._timeline.site().stack

    def _origins_of(self, tensors: list[Tensor]) -> Origins:
        origins = self._cuts.origins.values
        return tuple(
            cut
            for tensor in tensors
            if id(tensor) in origins and not tensor.requires_grad
            for cut in origins[id(tensor)]
        )


def _by_user() -> bool:
    return is_users(caller_of_operation().f_code.co_filename)


def _without_gradients(origins: Origins) -> Origins:
    # Whoever detaches a gradient or takes its sign does not mean to differentiate it.
    return tuple(cut for cut in origins if cut.kind != "gradient")


def _tensors_in(values: Sequence[Any], depth: int = 1) -> list[Tensor]:
    found = []
    for value in values:
        if isinstance(value, Tensor):
            found.append(value)
        elif depth and type(value) in (list, tuple) and value:
            found += _tensors_in(value[: _ITEMS_INSPECTED if depth == 1 else 16], depth - 1)
    return found
