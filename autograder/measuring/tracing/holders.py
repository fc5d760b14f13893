"""Finds the variables, attributes and containers through which the user's code keeps graphs."""

import ast
import linecache
import re
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from types import FrameType, FunctionType, ModuleType
from typing import Any

from torch import Tensor, nn

from autograder.measuring.names import is_history, variables_of
from autograder.measuring.places import Place, Stack, is_users
from autograder.measuring.tracing.facts import Holder

_MOST_OBJECTS = 20_000
_ITEMS_PER_CONTAINER = 512
_FIELDS_OF_A_RECORD = 6
_LIBRARY_HOLDERS = ("torch.utils.data", "torch.distributions")
_GROWERS = {"append", "appendleft", "extend", "insert", "add", "update", "put", "push", "setdefault"}
_MODULE_INTERNALS = frozenset(vars(nn.Module())) - {"_modules", "_buffers"}


@dataclass(frozen=True)
class Path:
    """How a value is reached from a variable."""

    name: str  # as far as the first list, or to the value itself
    words: tuple[str, ...]
    is_attribute: bool = False
    in_container: bool = False
    files: tuple[str, ...] = ()  # where the classes on the way are defined

    def attribute(self, name: str, owner: object) -> "Path":
        if self.in_container and not isinstance(owner, nn.Module):
            return self
        methods = (value for value in vars(type(owner)).values() if isinstance(value, FunctionType))
        files = tuple({method.__code__.co_filename for method in methods})
        return Path(f"{self.name}.{name}", (name,), True, False, files + self.files)

    def item(self, key: object, is_record: bool) -> "Path":
        if self.in_container:
            return self
        if is_record:
            return replace(self, name=f"{self.name}[{key!r}]", words=(*self.words, str(key)))
        return replace(self, in_container=True)


def graph_tensors(frames: list[FrameType]) -> Iterator[tuple[Tensor, Path]]:
    """Every way in which the variables of `frames` reach a tensor that has a graph, within a budget."""
    pending: deque[tuple[object, Path]] = deque()
    for frame in reversed(frames):
        code = frame.f_code
        for name, value in variables_of(frame).items():
            is_local = name in code.co_varnames or name in code.co_cellvars
            # What a forward pass holds for its own duration is the graph being built.
            if not is_history(name) and not (is_local and code.co_name == "forward" and name != "self"):
                pending.append((value, Path(name, (name,))))
    seen = set()
    for _ in range(_MOST_OBJECTS):
        if not pending:
            return
        value, path = pending.popleft()
        if issubclass(type(value), Tensor):
            if isinstance(value, Tensor) and value.grad_fn is not None:
                yield value, path
        elif id(value) not in seen:
            seen.add(id(value))
            pending += _parts(value, path)


def _parts(value: Any, path: Path) -> Iterable[tuple[object, Path]]:
    kind = type(value)  # not isinstance, which would wake a lazy proxy
    if issubclass(kind, tuple):
        return [(item, path) for item in islice(value, _ITEMS_PER_CONTAINER)]
    if issubclass(kind, list | deque | set):
        inside = path.item(None, False)
        return [(item, inside) for item in islice(value, _ITEMS_PER_CONTAINER)]
    if issubclass(kind, dict):
        items = list(islice(dict.items(value), _ITEMS_PER_CONTAINER))
        is_index = len(items) > _FIELDS_OF_A_RECORD and all(
            issubclass(type(item), Tensor) for _, item in items
        )
        return [(item, path.item(key, type(key) is str and not is_index)) for key, item in items]
    if issubclass(kind, nn.Module):
        own = {name: part for name, part in vars(value).items() if name not in _MODULE_INTERNALS}
        own.update([*own.pop("_modules", {}).items(), *own.pop("_buffers", {}).items()])
        return [(part, path.attribute(name, value)) for name, part in own.items() if _may_hold(part)]
    if _is_users_object(kind):
        names = getattr(value, "__dict__", {})
        return [(part, path.attribute(name, value)) for name, part in names.items() if _may_hold(part)]
    if str(kind.__module__).startswith(_LIBRARY_HOLDERS):
        return [(part, path) for part in getattr(value, "__dict__", {}).values() if _may_hold(part)]
    return ()


def _may_hold(value: object) -> bool:
    return type(value) not in (int, float, bool, str, type(None))


def _is_users_object(kind: type) -> bool:
    if issubclass(kind, type | ModuleType | FunctionType):
        return False
    methods = (
        value for base in kind.__mro__ for value in vars(base).values() if isinstance(value, FunctionType)
    )
    return kind.__name__ == "SimpleNamespace" or any(
        is_users(method.__code__.co_filename) for method in methods
    )


def describe(path: Path, built: Stack, nearby: Stack = ()) -> Holder:
    place, grows = _where_stored(path, built, nearby) or (None, False)
    return Holder(path.name, path.is_attribute, grows and path.in_container, place)


def _where_stored(path: Path, built: Stack, nearby: Stack) -> tuple[Place, bool] | None:
    """The statement that puts the tensor there. PyTorch never sees an `append`, so this reads the source."""
    known = {place.file: place for place in (*nearby, *built)}
    if not known:
        return None
    files = [file for file in dict.fromkeys([*known, *path.files]) if is_users(file)]
    best, best_rank = None, None
    for file in files:
        for statement, function, target, grows in _stores(file):
            words = set(re.findall(r"\w+", target))
            if path.words[0] not in words or path.is_attribute and "." not in target:
                continue
            lines = range(statement.lineno, (statement.end_lineno or statement.lineno) + 1)
            same_function = [place for place in built if (place.file, place.function) == (file, function)]
            on_stack = next((place for place in same_function if place.line in lines), None)
            distance = min(
                (statement.lineno - p.line for p in same_function if p.line < statement.lineno), default=None
            )
            if not (on_stack or distance or grows and path.in_container):
                continue
            rank = (
                grows == path.in_container,
                len(words.intersection(path.words)),
                bool(on_stack),
                bool(distance),
                -(distance or 0),
            )
            if best_rank is None or rank > best_rank:
                source = linecache.getline(file, statement.lineno).strip()
                in_cell = known.get(file, next(iter(known.values()))).in_cell
                place = on_stack or Place(file, statement.lineno, function, source, in_cell)
                best, best_rank = (place, grows and not isinstance(statement, ast.Assign)), rank
    return best


def _stores(file: str) -> Iterator[tuple[ast.stmt | ast.Call, str, str, bool]]:
    """Each statement that stores something: its function, its target, and whether it adds to a container."""
    try:
        pending: list[tuple[ast.AST, str]] = [(ast.parse("".join(linecache.getlines(file))), "")]
    except SyntaxError:
        return
    while pending:
        node, scope = pending.pop()
        match node:
            case ast.Assign(targets=targets):
                yield node, scope, " ".join(map(ast.unparse, targets)), isinstance(targets[0], ast.Subscript)
            case ast.AugAssign(target=target) | ast.AnnAssign(target=target):
                yield node, scope, ast.unparse(target), isinstance(node.value, ast.List)
            case ast.Call(func=ast.Attribute(value=target, attr=verb)) if verb in _GROWERS:
                yield node, scope, ast.unparse(target), True
            case ast.Expr(value=ast.Call(func=ast.Name(id=helper), args=[target, _, *_])) if (
                helper != "print"
            ):
                yield node, scope, ast.unparse(target), True  # record(losses, loss)
            case _:
                if isinstance(node, ast.FunctionDef | ast.ClassDef):
                    in_class = scope.endswith(".")
                    scope = (scope if in_class else "") + node.name + "." * isinstance(node, ast.ClassDef)
                pending += [(child, scope) for child in ast.iter_child_nodes(node)]
