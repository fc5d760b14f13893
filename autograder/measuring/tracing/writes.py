"""Remembers which line last changed each piece of memory in place."""

import weakref
from collections import deque

import torch
from torch import nn

from autograder.internals.operations import caller_of_operation, version_of
from autograder.measuring.graph import memory_of
from autograder.measuring.places import Stack, is_users
from autograder.measuring.tracing.facts import Write
from autograder.measuring.tracing.identity import ByIdentity
from autograder.measuring.tracing.leaves import Leaves
from autograder.measuring.tracing.timeline import Timeline

_TENSORS_REMEMBERED = 2048
_WRITES_REMEMBERED = 6


class Writes:
    def __init__(self, timeline: Timeline, leaves: Leaves) -> None:
        self._timeline = timeline
        self._leaves = leaves
        self._log: dict[int, deque[tuple[int, Write]]] = {}
        self._data_of: ByIdentity[weakref.ref[torch.Tensor]] = ByIdentity()
        self._layers: ByIdentity[Stack] = ByIdentity()

    def layer_built(self, layer: nn.Module) -> None:
        if not is_users(type(layer).forward.__code__.co_filename):
            self._layers.set(layer, self._timeline.site().stack)

    def data_taken(self, tensor: torch.Tensor, alias: torch.Tensor) -> None:
        self._data_of.set(alias, weakref.ref(tensor))

    def record(self, tensor: torch.Tensor, by_layer: bool = False) -> None:
        at = self._timeline.now()
        if (original := self._data_of.get(tensor)) is not None:
            # A write through .data moves no version counter, so it is never the cause of the error.
            if (owner := original()) is not None:
                self._leaves.written(owner, at)
            return
        self._leaves.written(tensor, at)
        layer = _calling_layer() if by_layer else None
        memory = memory_of(tensor)
        writes = self._log.pop(memory, None) or deque(maxlen=_WRITES_REMEMBERED)
        writes.append((version_of(tensor), Write(at, module_built=self._layers.get(layer) or ())))
        self._log[memory] = writes
        if len(self._log) > _TENSORS_REMEMBERED:
            del self._log[next(iter(self._log))]

    def first_after(self, memory: int, saved_version: int, clock: int) -> Write | None:
        writes = self._log.get(memory, ())
        return next((w for version, w in writes if version > saved_version and w.at.clock > clock), None)


def _calling_layer() -> object:
    """The torch.nn layer whose forward called the function with inplace=True, if one did."""
    frame = caller_of_operation().f_back  # past the function in torch.nn.functional
    if frame is None or frame.f_code.co_name != "forward" or is_users(frame.f_code.co_filename):
        return None
    return frame.f_locals.get("self")
