"""Where in the user's own code something happened."""

import linecache
import os
import site
import sys
import sysconfig
from dataclasses import dataclass
from functools import cache
from types import CodeType, FrameType

import torch

import autograder


@dataclass(frozen=True)
class Place:
    file: str
    line: int
    function: str  # "" at the top level
    source: str
    in_cell: bool  # the file's name is the kernel's own, and differs from run to run

    def __str__(self) -> str:
        return f"line {self.line}" if self.in_cell else f"{os.path.basename(self.file)}:{self.line}"


Stack = tuple[Place, ...]  # innermost first

_LIBRARIES = tuple(
    os.path.join(folder, "")
    for folder in {
        *(sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib", "scripts")),
        *site.getsitepackages(),
        site.getusersitepackages(),
        os.path.dirname(torch.__file__),
        os.path.dirname(autograder.__file__),
    }
)


@cache
def is_users(file: str) -> bool:
    return not file.startswith((*_LIBRARIES, "<frozen ", "<eval_with_key"))


def place_at(code: CodeType, line: int) -> Place:
    file = code.co_filename
    function = "" if code.co_name == "<module>" else code.co_qualname.rpartition("<locals>.")[2]
    return Place(file, line, function, linecache.getline(file, line).strip(), _is_cell(file))


def _is_cell(file: str) -> bool:
    ipython = sys.modules.get("IPython")
    shell = ipython and ipython.get_ipython()
    return file.startswith("<") or bool(shell and shell.compile.format_code_name(file))


class Stacks:
    """Reads the user's part of the call stack. Equal stacks come back as one object, so they are cheap to keep."""

    def __init__(self, outermost: FrameType | None) -> None:
        self._outermost = outermost
        self._known: dict[tuple[int, ...], Stack] = {}
        self._codes: list[CodeType] = []  # the keys use their ids

    def of(self, frame: FrameType | None) -> Stack:
        frames = []
        key: list[int] = []
        outermost = self._outermost
        while frame is not None:
            code = frame.f_code
            if is_users(code.co_filename):
                frames.append(frame)
                key += id(code), frame.f_lineno
            if frame is outermost:
                break
            frame = frame.f_back
        stack = self._known.get(tuple(key))
        if stack is None:
            self._codes += [frame.f_code for frame in frames]
            stack = tuple(place_at(frame.f_code, frame.f_lineno or 0) for frame in frames)
            self._known[tuple(key)] = stack
        return stack

    def close(self) -> None:
        self._outermost = None
