"""Reads a node's saved tensors on releases that cannot unpack one at a time.

`SavedTensor.unpack` is missing from 2.11, and `.data` and `.unpack_hook` from 2.9 as well.
"""

import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from types import FrameType
from typing import Any, NoReturn

import torch

_CHANGED = re.compile(r"\[\S+ \[([\d, ]*)\]\].* is at version (\d+)")


class Packed(Exception):
    """A hook holds the tensors, and unpacking them could re-run a checkpointed region."""


def unpack_all(node: Any, attribute: str) -> list[torch.Tensor | None]:
    """Raises what a backward call through the node would, or Packed."""
    profiler = sys.getprofile()
    sys.setprofile(_refuse_hooks)  # 2.9 does not say whether there is a hook, so its call is stopped
    try:
        saved = sys.call_tracing(getattr, (node, attribute))  # even from inside a trace function
    finally:
        sys.setprofile(profiler)
    return list(saved) if isinstance(saved, tuple) else [saved]


def tensors_behind(raws: Sequence[Any], error: RuntimeError) -> list[torch.Tensor | None]:
    """The tensors of slots that `error` has reported as changed in place."""
    if hasattr(raws[0], "data"):
        return [raw.data for raw in raws]
    if not hasattr(error, "saved_tensors"):
        # Only a pack hook is ever shown such a tensor. Hooks switch off the version check, so ours raises
        # the same error in its place; versions only rise, so these slots would have raised for ever.
        refusal = _Refusal(str(error), len(raws))
        for index, raw in enumerate(raws):
            with suppress(RuntimeError):  # the slot holds None
                raw.register_hooks(lambda tensor, index=index: refusal.keep(index, tensor), refusal.unpack)
        return refusal.tensors
    return error.saved_tensors


def is_reported(tensor: torch.Tensor, error: RuntimeError) -> bool:
    """Whether this is the one that the in-place error describes, by its shape and its version."""
    match = _CHANGED.search(str(error))
    return not match or (str(list(tensor.shape)), tensor._version) == (f"[{match[1]}]", int(match[2]))


class _Refusal:
    def __init__(self, message: str, count: int) -> None:
        self._message = message
        self.tensors: list[torch.Tensor | None] = [None] * count

    def keep(self, index: int, tensor: torch.Tensor) -> None:
        self.tensors[index] = tensor

    def unpack(self, _packed: None) -> NoReturn:
        raise self._error()

    def _error(self) -> RuntimeError:
        error = RuntimeError(self._message)
        vars(error)["saved_tensors"] = self.tensors
        return error


def _refuse_hooks(frame: FrameType, event: str, _argument: Any) -> None:
    is_hook = event == "call" and frame.f_back is not None and frame.f_back.f_code is unpack_all.__code__
    if is_hook and frame.f_code is not _Refusal.unpack.__code__:
        raise Packed
