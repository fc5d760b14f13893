"""Runs a program on PyTorch, or on any class that behaves like its tensors."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from types import CodeType
from typing import Any

import torch

from autograder.measuring.failure import Failure, own_frames
from autograder.tasks.programs.program import Program, variables_of

# Each of autograd's errors, and the words by which its message is known.
ERROR_WORDS = {
    "freed": "a second time",
    "changed": "modified by an inplace operation",
    "leaf": "is being used in an in-place operation",
    "no graph": "does not require grad",
}
_LARGEST = 1e3  # beyond this, or below its inverse, rounding could set two right engines apart
_torch_tensor = partial(torch.tensor, dtype=torch.float64)


@dataclass(frozen=True)
class Variable:
    value: float
    requires_grad: bool
    grad: float | None


@dataclass(frozen=True)
class Error:
    kind: str  # a key of ERROR_WORDS, or "other"
    text: str

    @classmethod
    def of(cls, error: Exception) -> "Error":
        kinds = [kind for kind, words in ERROR_WORDS.items() if words in str(error)]
        failure, frames = Failure.of(error), own_frames(error)
        where = f", in `{frames[-1][0].f_code.co_name}`, at {failure.where}" if frames else ""
        return cls(kinds[0] if kinds and isinstance(error, RuntimeError) else "other", f"`{failure}`{where}")


@dataclass(frozen=True)
class Outcome:
    """A run stops at its first error. It then has no variables, since a walk may have stopped anywhere."""

    lines_done: int
    error: Error | None
    variables: dict[str, Variable]


def run_program(
    program: Program, make_tensor: Callable[..., Any], read: Callable[[Any], Variable]
) -> Outcome:
    return _outcome(program, *_execute(program, make_tensor), read)


@lru_cache(maxsize=4096)
def run_on_pytorch(program: Program) -> Outcome | None:
    """None if there is no single right outcome: the numbers are extreme, or either error could be raised."""
    with torch.enable_grad():
        tensors, lines_done, error = _execute(program, _torch_tensor)
        if not all(1 / _LARGEST < tensor.item() < _LARGEST for tensor in tensors.values()):
            return None
        if error and error.kind in ("freed", "changed") and len(_errors_in_graph(program, lines_done)) > 1:
            return None
        return _outcome(program, tensors, lines_done, error, _read_torch)


def is_close(one: object, other: object) -> bool:
    if isinstance(one, float) and isinstance(other, int | float):
        return math.isclose(one, other, rel_tol=1e-6, abs_tol=1e-6)
    return bool(one == other)


@lru_cache(maxsize=4096)
def compiled(code: str, mode: str = "exec") -> CodeType:
    # Under this file's name, so that an error is placed in the engine's code and never in the program.
    return compile(code, __file__, mode)


def _execute(program: Program, make_tensor: Callable[..., Any]) -> tuple[dict[str, Any], int, Error | None]:
    tensors: dict[str, Any] = {}
    given = {"make": make_tensor}
    for number, line in enumerate(program):
        try:
            exec(compiled(line.code("make")), given, tensors)
        except Exception as error:
            return tensors, number, Error.of(error)
    return tensors, len(program), None


def _outcome(
    program: Program,
    tensors: dict[str, Any],
    lines_done: int,
    error: Error | None,
    read: Callable[[Any], Variable],
) -> Outcome:
    variables = {} if error else {name: read(tensors[name]) for name in variables_of(program)}
    return Outcome(lines_done, error, variables)


def _read_torch(tensor: torch.Tensor) -> Variable:
    grad = tensor.grad if tensor.is_leaf else None
    return Variable(tensor.item(), tensor.requires_grad, None if grad is None else grad.item())


def _errors_in_graph(program: Program, backward_line: int) -> set[str]:
    """What each node would raise if the walk came to it first."""
    tensors = _execute(program[:backward_line], _torch_tensor)[0]
    waiting, seen, kinds = [tensors[program[backward_line].reads[0]].grad_fn], set(), set()
    one = _torch_tensor(1.0)
    while waiting:
        node = waiting.pop()
        if node is not None and node not in seen:
            seen.add(node)
            waiting += [following for following, _ in node.next_functions]
            try:
                node(one)  # called directly, a node frees nothing
            except RuntimeError as error:
                kinds.add(Error.of(error).kind)
    return kinds
