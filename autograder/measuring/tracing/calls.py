"""Sorts the PyTorch calls that a run makes into writes, cuts and ordinary operations."""

from typing import Any

import torch
from torch import Tensor, nn

from autograder.internals.births import keep_noting
from autograder.internals.operations import SET_GRAD_MODE, Observer, caller_of_operation
from autograder.measuring.tracing.consequences import Consequences
from autograder.measuring.tracing.cuts import Constant, Cuts
from autograder.measuring.tracing.hoards import Hoards
from autograder.measuring.tracing.leaves import Leaves
from autograder.measuring.tracing.leaving import Arguments, Keywords, Leaving, by_user, tensors_in
from autograder.measuring.tracing.timeline import Timeline
from autograder.measuring.tracing.writes import Writes

_TO_NUMBERS = {"item", "tolist", "numpy", "__float__", "__int__", "__array__"}
_COPIES = {"tensor", "as_tensor", "asarray", "new_tensor"}
_ADDITIONS = {"add", "radd", "iadd", "sub", "rsub", "isub"}
_AUGMENTED = {f"__i{name}__" for name in ("add", "sub", "mul", "div", "floordiv", "mod", "pow", "or", "and")}
_WRITES = _AUGMENTED | {"__itruediv__", "__setitem__"}
_USE_NO_VALUES = {"size", "dim", "numel", "backward", "grad", "new", "detach_", "__len__", "__hash__"}
_VIEW_ATTRIBUTES = {"T", "mT", "H", "mH", "real", "imag"}


class Calls:
    def __init__(
        self,
        timeline: Timeline,
        leaves: Leaves,
        writes: Writes,
        cuts: Cuts,
        leaving: Leaving,
        consequences: Consequences,
        hoards: Hoards,
    ) -> None:
        self._timeline = timeline
        self._leaves = leaves
        self._writes = writes
        self._cuts = cuts
        self._leaving = leaving
        self._consequences = consequences
        self._hoards = hoards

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
            return self._leaving.to_number
        if name in _COPIES:
            return self._leaving.copy
        if name == "detach":
            return self._leaving.detach
        if name in _USE_NO_VALUES or name.endswith("_like") or name.startswith(("new_", "is_", "_record_")):
            return None
        if name in _WRITES or name.endswith("_") and not name.endswith("__"):
            return self._write
        return self._operation

    def _operation(self, function: Any, args: Arguments, kwargs: Keywords, result: Any) -> None:
        keep_noting()
        if kwargs:
            args = (*args, *kwargs.values())
            if kwargs.get("inplace") and isinstance(result, Tensor):
                self._writes.record(result, by_layer=True)
            elif kwargs.get("max_norm") is not None and function is nn.functional.embedding:
                self._writes.record(args[1])
            for written in tensors_in([kwargs.get("out")]):
                self._writes.record(written)
        output = result[0] if isinstance(result, tuple | list) and result else result
        if not isinstance(output, Tensor):
            return
        if output.grad_fn is not None and torch.is_grad_enabled():
            self._recorded(function, args, output)
            if hasattr(result, "indices") and result is not output:
                self._leaving.unrecorded(function, args, result.indices)
        else:
            self._leaving.unrecorded(function, args, result)

    def _write(self, function: Any, args: Arguments, kwargs: Keywords, _result: Any) -> None:
        targets = tensors_in(args[:1] or list(kwargs.values())[:1])
        for target in targets:
            self._writes.record(target)
        if len(targets) != 1:
            return
        (target,) = targets
        owner = target if not torch.is_grad_enabled() else self._writes.owner_of(target)
        if owner is None or not owner.requires_grad:
            self._operation(function, args, kwargs, target)
        elif function.__name__ == "copy_" and isinstance(args[1], Tensor) and args[1].grad_fn is not None:
            self._leaving.wrapped(args[1], owner, "copy_", caller_of_operation())

    def _recorded(self, function: Any, args: Arguments, output: Tensor) -> None:
        origins = self._cuts.origins.values
        constants: list[Constant] = []
        for tensor in tensors_in(args):
            if type(tensor) is nn.Parameter:
                self._leaves.of(tensor).used_in_graph = True
            elif id(tensor) in origins and (not tensor.requires_grad or tensor is output):
                constants += [Constant(cut, tensor.numel() == 1) for cut in origins[id(tensor)]]
                if tensor is output:  # changed in place, and part of the graph from now on
                    origins[id(tensor)] = ()
        if len(args) == 2 and type(args[1]) is float and function.__name__.strip("_") in _ADDITIONS:
            constants += [Constant(cut, True, (args[1], cut.total)) for cut in self._cuts.loose_numbers()]
        if constants:
            self._timeline.history(output.grad_fn).constants = tuple(constants)
        self._hoards.recorded(output)

    def _grad_mode_set(self, _function: Any, args: Arguments, _kwargs: Keywords, _result: Any) -> None:
        self._leaving.grad_mode_set(caller_of_operation(), args[0])

    def _data_read(self, _function: Any, args: Arguments, _kwargs: Keywords, alias: Any) -> None:
        self._writes.data_taken(args[0], alias)
        self._leaving.data(args[0], alias)

    def _data_set(self, _function: Any, args: Arguments, _kwargs: Keywords, _result: Any) -> None:
        tensor, values = args
        if by_user():
            self._leaves.written(tensor, self._timeline.now())
            if values.grad_fn is not None:
                self._leaving.wrapped(values, tensor, ".data =", caller_of_operation())

    def _grad_read(self, _function: Any, args: Arguments, _kwargs: Keywords, grad: Any) -> None:
        if not by_user():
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
