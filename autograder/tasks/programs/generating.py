"""Makes programs from a seed."""

from collections.abc import Collection, Iterator
from random import Random

from autograder.tasks.programs.program import (
    BACKWARD_CALLS,
    BINARY,
    NAMES,
    OPERATIONS,
    Line,
    Operand,
    Program,
)
from autograder.tasks.programs.running import run_on_pytorch

_WEIGHTS = {"+": 3, "*": 4, "/": 3, "exp": 2, "detach": 2, "+=": 3, "backward": 1.5, "retain": 1.5}
_NUMBERS = (0.5, 1.0, 1.5, 2.0, 3.0, 4.0)  # all positive, so nothing is divided by zero
_PROBING = 0.35  # how often a program changes a part of its graph just before its last backward call
_CARELESS = 0.06  # how often a line may change a leaf, or call backward on a tensor with no graph


def generate(seed: int, operations: Collection[str] = OPERATIONS, longest: int = 12) -> Iterator[Program]:
    """Different programs of at most `longest` lines, each with one right outcome. Only a last line raises.

    It ends when new ones become too rare to find, which takes few operations and few lines.
    """
    if not 4 <= longest <= len(NAMES):
        raise ValueError(f"longest must be from 4 to {len(NAMES)}, not {longest}")
    random, seen, misses = Random(seed), set(), 0
    while misses < 1000:
        program = _Writer(random, operations).write(random.randint(4, longest))
        outcome = run_on_pytorch(program)
        if outcome:
            program = program[: outcome.lines_done + 1]
        misses += 1
        if outcome and program not in seen:
            seen.add(program)
            misses = 0
            yield program


class _Writer:
    """Writes one program. It tracks which variables are in a graph, so that few lines fail at once."""

    def __init__(self, random: Random, operations: Collection[str]) -> None:
        self.random = random
        self.operations = [operation for operation in OPERATIONS if operation in operations]
        self.lines: list[Line] = []
        self.variables: list[str] = []
        self.leaves: set[str] = set()
        self.in_graph: set[str] = set()

    def write(self, length: int) -> Program:
        self._add("leaf", self.random.choice(_NUMBERS))
        for _ in range(self.random.randint(0, min(2, length - 3))):
            self._add(self.random.choice(("leaf", "constant")), self.random.choice(_NUMBERS))
        endings = [operation for operation in self.operations if operation in BACKWARD_CALLS]
        probes = "+=" in self.operations and self.random.random() < _PROBING
        while len(self.lines) < length:
            if probes and endings and len(self.lines) == length - 3 and self._probe(endings[0]):
                break
            allowed = endings if endings and len(self.lines) == length - 1 else self.operations
            [operation] = self.random.choices(allowed, [_WEIGHTS[name] for name in allowed])
            if first := self._first_operand(operation):
                self._add(operation, first, *([self._second_operand()] if operation in BINARY else []))
        return tuple(self.lines)

    def _probe(self, backward_call: str) -> bool:
        """Only a change in place shows what a node saved, and chance rarely makes the right one."""
        line = self.lines[-1]
        if line.name not in self.in_graph - self.leaves:
            return False
        changed = self.random.choice([line.name, *line.reads])
        if changed in self.leaves:
            if "detach" not in self.operations:
                return False
            self._add("detach", changed)
            changed = self.variables[-1]
        self._add("+=", changed, self.random.choice(_NUMBERS))
        self._add(backward_call, line.name)
        return True

    def _first_operand(self, operation: str) -> str | None:
        if self.random.random() < _CARELESS:
            return self.random.choice(self.variables)
        if operation == "+=":
            changeable = [name for name in self.variables if name not in self.leaves]
            return self.random.choice(changeable) if changeable else None
        if operation in BACKWARD_CALLS:
            return self._recent([name for name in self.variables if name in self.in_graph - self.leaves])
        return self._recent(self.variables)

    def _second_operand(self) -> Operand:
        return (
            self.random.choice(_NUMBERS)
            if self.random.random() < 0.25
            else self.random.choice(self.variables)
        )

    def _recent(self, names: list[str]) -> str | None:
        """Prefers the newer ones, which makes graphs deep."""
        return self.random.choices(names, [2**place for place in range(len(names))])[0] if names else None

    def _add(self, operation: str, *operands: Operand) -> None:
        makes_variable = operation not in ("+=", *BACKWARD_CALLS)
        line = Line(operation, operands, NAMES[len(self.variables)] if makes_variable else "")
        self.lines.append(line)
        if makes_variable:
            self.variables.append(line.name)
        if operation == "leaf":
            self.leaves.add(line.name)
        if operation == "leaf" or (operation != "detach" and self.in_graph.intersection(line.reads)):
            self.in_graph.add(line.name or line.reads[0])
