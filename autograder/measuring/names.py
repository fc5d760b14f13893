"""The names by which the user knows tensors."""

import re
from collections.abc import Iterator, Mapping
from inspect import CO_OPTIMIZED
from types import FrameType
from typing import Any

import torch
from torch import nn

# IPython's references to earlier results, and Python's own.
_HISTORY = re.compile(r"_+|_\d+|_[oid]h|In|Out|__\w+__")


def named_tensors(variables: Mapping[str, object]) -> dict[str, torch.Tensor]:
    """Tensors, and those of modules. Where one has several names, the most telling comes first."""
    own: dict[str, Any] = {name: value for name, value in variables.items() if not is_history(str(name))}
    of_modules = [
        pair
        for name, value in own.items()
        if issubclass(type(value), nn.Module)  # isinstance would wake a lazy proxy
        for pair in _module_tensors(value, str(name))
    ]
    plain = [(str(name), value) for name, value in own.items() if issubclass(type(value), torch.Tensor)]
    return {name: tensor for name, tensor in of_modules + plain if not nn.parameter.is_lazy(tensor)}


def modules_in(variables: Mapping[str, Any]) -> list[nn.Module]:
    return [value for value in variables.values() if issubclass(type(value), nn.Module)]


def unregistered_parameters(model: nn.Module) -> Iterator[nn.Parameter]:
    """Those that the model keeps in plain lists and dicts, where `parameters()` does not look."""
    registered = set(map(id, model.parameters()))
    for module in model.modules():
        for value in vars(module).values():
            items = value.values() if type(value) is dict else value if type(value) in (list, tuple) else ()
            for item in items:
                found = item.parameters() if isinstance(item, nn.Module) else [item]
                yield from (p for p in found if isinstance(p, nn.Parameter) and id(p) not in registered)


def is_history(name: str) -> bool:
    return _HISTORY.fullmatch(name) is not None


def variables_of(frame: FrameType) -> dict[str, object]:
    """What `frame` can see, its own variables first."""
    own = frame.f_locals
    variables = dict(own)
    # Before Python 3.13 a function's f_locals is a snapshot that the frame keeps, with every tensor in it.
    if type(own) is dict and frame.f_code.co_flags & CO_OPTIMIZED and frame.f_trace is None:
        own.clear()
    return variables | {name: value for name, value in frame.f_globals.items() if name not in variables}


def _module_tensors(module: nn.Module, prefix: str) -> Iterator[tuple[str, torch.Tensor]]:
    yield from module.named_parameters(prefix)
    yield from module.named_buffers(prefix)
    for path, part in module.named_modules(prefix=prefix):
        for name, value in vars(part).items():
            if isinstance(value, torch.Tensor):
                yield f"{path}.{name}".lstrip("."), value
