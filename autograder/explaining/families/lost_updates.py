"""A new value is computed for a parameter or its gradient, and is put nowhere."""

import ast
from collections.abc import Iterable, Iterator, Sequence
from types import CodeType, FrameType

from torch import Tensor

from autograder.explaining.accounts.records import Update
from autograder.explaining.accounts.run import Run
from autograder.explaining.family import Family
from autograder.explaining.findings import Finding, Kind
from autograder.explaining.source import called_by, lines_of, nodes_in
from autograder.measuring.places import Place, is_users, place_at

LOST_UPDATE = Kind(
    "update-without-effect", "This line leaves the tensor as it was", "14-no-error-still-wrong"
)


class LostUpdates(Family):
    """The run shows that a line makes a new tensor from a weight, and the source that nothing takes it.

    A line that runs only once may be there to show its value, as in a notebook or a script made from one.
    """

    kinds = (LOST_UPDATE,)

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._seen: set[tuple[CodeType, int, str]] = set()
        self._lines: dict[tuple[CodeType, int, str], Finding | None] = {}

    def weight_transformed(self, operation: str, caller: FrameType) -> None:
        key = caller.f_code, caller.f_lineno or 0, operation
        if key in self._seen and key not in self._lines:
            place = place_at(*key[:2])
            self._lines[key] = _dropped(place, operation) or _rebound(place)
        self._seen.add(key)

    def before_update(self, update: Update) -> None:
        """A step's own arithmetic is not watched. So the source of a step that the user wrote is read."""
        code = update.stepper.step_code if update.stepper else None
        if code and (code, 0, "") not in self._seen and is_users(code.co_filename):
            self._seen.add((code, 0, ""))
            for line in sorted({line for *_, line in code.co_lines() if line}):
                self._lines[code, line, ""] = _rebound(place_at(code, line))

    def finish(self, found: Sequence[Finding], crashed: bool) -> Iterable[Finding]:
        return filter(None, self._lines.values()) if self.run.calls.count else ()


def _dropped(place: Place, operation: str) -> Finding | None:
    """`p.clamp(0, 1)`, or `p.mul(0.9).add_(q)`."""
    for node in nodes_in(place.file):
        if type(node) is ast.Expr and place.line in lines_of(node):
            methods = list(_chained_methods(node.value))
            if operation in methods and all(hasattr(Tensor, f"{name.rstrip('_')}_") for name in methods):
                return LOST_UPDATE.at(
                    place,
                    f"`{operation}` gives a new tensor, and this line drops it. The old one does not change.",
                    f"Change it in place under `torch.no_grad()`, with its method `{operation}_`.",
                    unless="the line is there only to be timed or tried",
                )
    return None


def _rebound(place: Place) -> Finding | None:
    """`for p in parameters: p = p - step`, with no later use of `p` in the loop."""
    around = [node for node in nodes_in(place.file) if place.line in lines_of(node)]
    loops = [node for node in around if isinstance(node, ast.For | ast.While)]
    assignments = [node for node in around if type(node) is ast.Assign]
    match loops[-1:], assignments:
        case [ast.For() as loop], [ast.Assign(targets=[ast.Name(id=name)], value=value) as assignment]:
            is_used = any(use.lineno >= lines_of(assignment).stop for use in _uses(loop, name))
            is_an_alias = any(_uses(value, name)) and any(_aliases(node, name) for node in ast.walk(loop))
            if (any(_uses(loop.target, name)) or is_an_alias) and not is_used and _only_computes(value):
                return LOST_UPDATE.at(
                    place,
                    f"This line points the loop's variable `{name}` at a new tensor, which the loop never "
                    "uses. The tensor that it stood for does not change.",
                    f"Change it in place under `torch.no_grad()`: `{name}.copy_(...)`.",
                    unless="you want only its last value, after the loop",
                )
    return None


def _aliases(node: ast.AST, name: str) -> bool:
    """`name = p.grad`, or the same with `.data`."""
    match node:
        case ast.Assign(targets=[ast.Name(id=target)], value=ast.Attribute(attr="grad" | "data")):
            return target == name
    return False


def _chained_methods(call: ast.expr) -> Iterator[str]:
    while isinstance(call, ast.Call):
        yield called_by(call)
        call = getattr(call.func, "value", call.func)


def _uses(node: ast.AST, name: str) -> Iterator[ast.Name]:
    return (part for part in ast.walk(node) if type(part) is ast.Name and part.id == name)


def _only_computes(value: ast.expr) -> bool:
    """Any other call may be what changes the tensor."""
    calls = (part for part in ast.walk(value) if type(part) is ast.Call)
    return all(
        hasattr(Tensor, called_by(call))
        and not called_by(call).endswith("_")
        and all(keyword.arg != "out" for keyword in call.keywords)
        for call in calls
    )
