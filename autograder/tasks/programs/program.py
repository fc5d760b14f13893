"""A program as plain data, and as code."""

from dataclasses import dataclass
from typing import TypeAlias

Operand: TypeAlias = str | float  # a variable's name, or a number

_CODE = {
    "leaf": "{name} = {maker}({0}, requires_grad=True)",
    "constant": "{name} = {maker}({0})",
    "+": "{name} = {0} + {1}",
    "*": "{name} = {0} * {1}",
    "/": "{name} = {0} / {1}",
    "exp": "{name} = {0}.exp()",
    "detach": "{name} = {0}.detach()",
    "+=": "{0} += {1}",
    "backward": "{0}.backward()",
    "retain": "{0}.backward(retain_graph=True)",
}
INPUTS = ("leaf", "constant")
OPERATIONS = tuple(operation for operation in _CODE if operation not in INPUTS)
BINARY = ("+", "*", "/", "+=")  # only their second operand may be a number
BACKWARD_CALLS = ("backward", "retain")
NAMES = "abcdefghijkmnpqrstuvwxyz"


@dataclass(frozen=True)
class Line:
    operation: str
    operands: tuple[Operand, ...]
    name: str = ""  # of the variable that it makes, if it makes one. No name is given twice

    @property
    def reads(self) -> list[str]:
        return [operand for operand in self.operands if isinstance(operand, str)]

    def code(self, maker: str = "torch.tensor") -> str:
        return _CODE[self.operation].format(*self.operands, name=self.name, maker=maker)


Program: TypeAlias = tuple[Line, ...]


def source_of(program: Program, maker: str = "torch.tensor") -> str:
    """`maker` is what the code calls to make a tensor."""
    return "\n".join(line.code(maker) for line in program)


def variables_of(program: Program) -> list[str]:
    return [line.name for line in program if line.name]


def renamed(program: Program, names: dict[str, str]) -> Program:
    return tuple(
        Line(
            line.operation,
            tuple(
                names.get(operand, operand) if isinstance(operand, str) else operand
                for operand in line.operands
            ),
            names.get(line.name, line.name),
        )
        for line in program
    )
