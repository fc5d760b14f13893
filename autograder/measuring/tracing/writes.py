"""Remembers which line last changed each piece of memory in place."""

import weakref
from collections import deque

import torch
from torch import nn

from autograder.internals.operations import caller_of_operation, version_of
from autograder.measuring.graph import memory_of
from autograder.measuring.places import Place, Stack, is_users
from autograder.measuring.tracing.facts import Write
from autograder.measuring.tracing.identity import ByIdentity
from autograder.measuring.tracing.leaves import Leaves
from autograder.measuring.tracing.timeline import Timeline

_WRITES_REMEMBERED = 6


class Writes:
    def __init__(self, timeline: Timeline, leaves: Leaves) -> None:
        self._timeline = timeline
        self._leaves = leaves
        self._log: ByIdentity[deque[tuple[int, Write]]] = ByIdentity()  # by storage, which views share
        self._data_of: ByIdentity[weakref.ref[torch.Tensor]] = ByIdentity()
        self.places: dict[Place, bool] = {}
        self._layers: ByIdentity[Stack] = ByIdentity()

    def layer_built(self, layer: nn.Module) -> None:
        if type(layer).__module__.startswith("torch.nn."):
            self._layers.set(layer, self._timeline.site().stack)

    def data_taken(self, tensor: torch.Tensor, alias: torch.Tensor) -> None:
        self._data_of.set(alias, weakref.ref(tensor))

    def owner_of(self, alias: torch.Tensor) -> torch.Tensor | None:
        reference = self._data_of.get(alias)
        return None if reference is None else reference()

    def record(self, tensor: torch.Tensor, by_layer: bool = False) -> None:
        at = self._timeline.now()
        owner = self.owner_of(tensor)
        if at.stack:
            self.places[at.stack[0]] = owner is not None
        if owner is not None:
            # A write through .data moves no version counter, so it is never the cause of the error.
            self._leaves.written(owner, at)
            return
        self._leaves.written(tensor, at)
        layer = _calling_layer() if by_layer else None
        if memory_of(tensor):
            storage = tensor.untyped_storage()
            writes = self._log.get(storage) or deque(maxlen=_WRITES_REMEMBERED)
            writes.append((version_of(tensor), Write(at, module_built=self._layers.get(layer) or ())))
            self._log.set(storage, writes)

    def first_after(self, tensor: torch.Tensor, saved_version: int, clock: int) -> Write | None:
        writes = self._log.get(tensor.untyped_storage()) if memory_of(tensor) else None
        return next(
            (w for version, w in writes or () if version > saved_version and w.at.clock > clock), None
        )


def _calling_layer() -> object:
    """The torch.nn layer whose forward called the function with inplace=True, if one did."""
    frame = caller_of_operation().f_back  # past the function in torch.nn.functional
    if frame is None or frame.f_code.co_name != "forward" or is_users(frame.f_code.co_filename):
        return None
    return frame.f_locals.get("self")
