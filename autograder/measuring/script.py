"""Runs a Python file as `python FILE ARGS` would."""

import builtins
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from autograder.errors import UsageError


def compile_script(path: Path) -> CodeType:
    try:
        return compile(path.read_bytes(), str(path.absolute()), "exec", dont_inherit=True)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
    except (SyntaxError, ValueError) as error:
        raise UsageError(f"{path} is not a Python script: {error}") from None


@contextmanager
def as_main(path: Path, arguments: Sequence[str]) -> Iterator[dict[str, Any]]:
    """Yields the globals to run it in. runpy would tie `__file__` to `sys.argv[0]`, which Python does not."""
    module = ModuleType("__main__")
    file = str(path.absolute())
    vars(module).update(__file__=file, __builtins__=builtins, __loader__=SourceFileLoader("__main__", file))
    before = sys.modules["__main__"], sys.argv, sys.path[:]
    sys.modules["__main__"], sys.argv = module, [str(path), *arguments]
    if not sys.flags.safe_path:
        sys.path[0] = str(path.resolve().parent)
    try:
        yield vars(module)
    finally:
        sys.modules["__main__"], sys.argv, sys.path[:] = before
