"""The tensors that a running program's variables lead to, by name."""

import ctypes
import sys
from collections import deque
from collections.abc import Iterator
from inspect import CO_OPTIMIZED
from itertools import islice
from types import FrameType
from typing import Any

from torch import Tensor, nn

from autograder.measuring.places import is_users

_DEEPEST = 5
_MOST_ITEMS = 64  # of one container
_MOST_OBJECTS = 2000
_MODULE_MACHINERY = frozenset(vars(nn.Module()))


def tensors_in(frames: list[FrameType], global_names: set[str]) -> list[tuple[str, Tensor]]:
    """Shortest names first. Of a notebook's many globals, only those that the program mentions."""
    pending: deque[tuple[str, Any, int]] = deque()
    for frame in reversed(frames):
        pending += [(name, value, 0) for name, value in _locals_of(frame).items()]
    for namespace in {id(frame.f_globals): frame.f_globals for frame in frames}.values():
        pending += [(name, namespace[name], 0) for name in sorted(global_names & namespace.keys())]
    found = []
    seen: set[int] = set()
    while pending and len(seen) < _MOST_OBJECTS:
        name, value, depth = pending.popleft()
        if issubclass(type(value), Tensor):  # not isinstance, which would wake a lazy proxy
            found.append((name, value))
        elif depth < _DEEPEST and id(value) not in seen:
            seen.add(id(value))
            pending += [(name + suffix, part, depth + 1) for suffix, part in _parts(value)]
    return found


def _parts(value: Any) -> Iterator[tuple[str, Any]]:
    kind = type(value)
    if issubclass(kind, nn.Module):
        own = {name: part for name, part in vars(value).items() if name not in _MODULE_MACHINERY}
        for name, part in (value._parameters | value._buffers | value._modules | own).items():
            yield f"[{name}]" if name.isdecimal() else f".{name}", part
    elif kind in (list, tuple, deque):
        yield from ((f"[{index}]", item) for index, item in enumerate(islice(value, _MOST_ITEMS)))
    elif kind is dict:
        items = islice(value.items(), _MOST_ITEMS)
        yield from ((f"[{key!r}]", item) for key, item in items if type(key) in (str, int))
    elif _is_users_class(kind):
        yield from ((f".{name}", part) for name, part in getattr(value, "__dict__", {}).items())


def _is_users_class(kind: type) -> bool:
    if kind.__module__ == "builtins":
        return False
    file = getattr(sys.modules.get(kind.__module__), "__file__", None)
    return kind.__module__ == "__main__" or bool(file and is_users(file))


def _locals_of(frame: FrameType) -> dict[str, Any]:
    if not frame.f_code.co_flags & CO_OPTIMIZED:
        return {}  # the top level, or a class's body
    if sys.version_info >= (3, 13):
        return dict(frame.f_locals)
    # Before 3.13, f_locals fills the dict that locals() returns, and the frame keeps it with every tensor.
    if {"locals", "vars", "exec", "eval"} & set(frame.f_code.co_names):
        return {}
    snapshot = frame.f_locals
    variables = dict(snapshot)
    # This marks the dict as written back. Otherwise a traced frame would take its emptiness for `del`.
    ctypes.pythonapi.PyFrame_LocalsToFast(ctypes.py_object(frame), ctypes.c_int(0))
    snapshot.clear()
    return variables
