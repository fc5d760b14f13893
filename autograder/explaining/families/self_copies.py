"""A network is copied onto itself, because its supposed copy is a second name for it."""

import ast
from collections.abc import Iterable, Sequence
from dataclasses import replace
from types import FrameType

from torch import Tensor, nn

from autograder.explaining.accounts.run import Run
from autograder.explaining.accounts.timeline import Site
from autograder.explaining.families.aliases import SHARED_MEMORY
from autograder.explaining.family import Family
from autograder.explaining.findings import Finding
from autograder.explaining.source import nodes_in
from autograder.measuring.places import Place, place_at, place_in
from autograder.measuring.variables import locals_of


class SelfCopies(Family):
    """Two networks may share a layer, and a sync then copies that onto itself. They do not share them all."""

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._found: dict[Site, Finding | None] = {}

    def met_own_memory(self, parameter: Tensor, other: Tensor, is_restored: bool) -> None:
        site = self.run.timeline.site()
        if not is_restored or site in self._found:
            return
        self._found[site] = None
        # A state that was taken earlier, and changed in part, is loaded on purpose.
        if not any(exit.first.stack == site.stack for exit in self.run.exits.origins.get(other) or ()):
            return
        frames = self.run.timeline.frames()
        if alias := next(filter(None, (_second_name(frame, frames, parameter) for frame in frames)), None):
            self._found[site] = SHARED_MEMORY.at(
                alias,
                "This line copies nothing: it gives one network a second name. So a later line copies its "
                "parameters onto themselves, and whatever is done to one name is done to both.",
                "Make a network of its own, with `copy.deepcopy`.",
                (site.place, "copies them onto themselves"),
                unless="the two are meant to be one network",
            )

    def finish(self, found: Sequence[Finding], crashed: bool) -> Iterable[Finding]:
        return filter(None, self._found.values())


def _second_name(frame: FrameType, frames: list[FrameType], parameter: Tensor) -> Place | None:
    """A line `a = b` in the frame's file, where both are now the module that has the parameter."""
    here = place_at(frame.f_code, frame.f_lineno)
    for scope in ({**other.f_globals, **locals_of(other)} for other in frames):
        for node in nodes_in(here.file):
            match node:
                case ast.Assign(targets=[target], value=value) if _last_word(target) != _last_word(value):
                    module = _value_of(value, scope)
                    own = module.parameters() if isinstance(module, nn.Module) else ()
                    if module is _value_of(target, scope) and id(parameter) in map(id, own):
                        return replace(place_in(here.file, node.lineno), in_cell=here.in_cell)
    return None


def _last_word(node: ast.expr) -> str:
    return getattr(node, "attr", getattr(node, "id", ""))


def _value_of(node: ast.expr, scope: dict[str, object]) -> object:
    """Of a name or a chain of attributes. It runs none of the program's code."""
    match node:
        case ast.Name(id=name):
            return scope.get(name)
        case ast.Attribute(value=owner, attr=name):
            attributes = getattr(_value_of(owner, scope), "__dict__", {})
            return attributes.get("_modules", {}).get(name, attributes.get(name))
    return None
