"""Makes a program as small as it can be while it still shows something.

Every candidate is valid and strictly simpler by `complexity`, so the search ends. It is greedy: no single
edit makes the result simpler, but a quite different program may be.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

from autograder.tasks.programs.program import (
    BINARY,
    INPUTS,
    NAMES,
    OPERATIONS,
    Line,
    Operand,
    Program,
    renamed,
    variables_of,
)

_PLAIN_NUMBERS = (2.0, 3.0)  # not 1, which hides a missing factor
_PLAINER = {"retain": ("backward",), "*": ("+",), "/": ("+", "*"), "leaf": ("constant",)}
_PLAINEST_FIRST = ("constant", "leaf", *OPERATIONS)


def shrink(program: Program, still_shows: Callable[[Program], object]) -> Program:
    while True:
        size = complexity(program)
        simpler = (candidate for candidate in _edits(program) if candidate and complexity(candidate) < size)
        found = next(filter(still_shows, simpler), None)
        if found is None:
            return renamed(program, dict(zip(variables_of(program), NAMES, strict=False)))
        program = found


def complexity(program: Program) -> tuple[int, int, int]:
    """Fewer lines count most, then plainer operations, then plainer operands."""
    plainest_first: list[Operand] = [*_PLAIN_NUMBERS, *variables_of(program)]
    return (
        len(program),
        sum(_PLAINEST_FIRST.index(line.operation) for line in program),
        sum(
            plainest_first.index(operand) if operand in plainest_first else len(plainest_first)
            for line in program
            for operand in line.operands
        ),
    )


def _edits(program: Program) -> Iterator[Program]:
    for length in range(1, len(program)):
        yield program[:length]
    for place in reversed(range(len(program))):
        before, line, after = program[:place], program[place], program[place + 1 :]
        yield before + _without_readers(after, line.name)
        for earlier in variables_of(before) if line.name else ():
            yield before + renamed(after, {line.name: earlier})
    for place, line in enumerate(program):
        for other in _variants(line, variables_of(program[:place])):
            yield (*program[:place], other, *program[place + 1 :])


def _without_readers(lines: Program, name: str) -> Program:
    gone, kept = {name}, []
    for line in lines:
        if gone.intersection(line.reads):
            gone.add(line.name)
        else:
            kept.append(line)
    return tuple(kept)


def _variants(line: Line, earlier: list[str]) -> Iterator[Line]:
    if line.name:
        yield from (Line(kind, (number,), line.name) for kind in INPUTS for number in _PLAIN_NUMBERS)
    if line.operation in ("exp", "detach"):
        yield Line("+", (*line.operands, _PLAIN_NUMBERS[0]), line.name)
    yield from (replace(line, operation=plainer) for plainer in _PLAINER.get(line.operation, ()))
    if line.operation not in INPUTS:
        yield from (replace(line, operands=(name, *line.operands[1:])) for name in earlier)
    if line.operation in BINARY:
        seconds: list[Operand] = [*_PLAIN_NUMBERS, *earlier]
        yield from (replace(line, operands=(line.operands[0], second)) for second in seconds)
