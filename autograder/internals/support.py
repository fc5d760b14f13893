"""Which PyTorch releases are known, and how a private name is looked up on any of them."""

import sys
from collections.abc import Callable
from typing import Any

import torch

from autograder.console import in_notebook
from autograder.errors import Unsupported

OLDEST_TRIED, NEWEST_TRIED = (2, 9), (2, 16)
_TRIED = "{}.{} to {}.{}".format(*OLDEST_TRIED, *NEWEST_TRIED)


def private(path: str) -> Any:
    """The object at `torch.<path>`. Call it where the feature is used, never on import."""
    found = torch
    for name in path.split("."):
        try:
            found = getattr(found, name)
        except Exception as error:
            # PyTorch imports some modules on first use, and such an import can fail for reasons of its own.
            if isinstance(error, AttributeError) and (error.obj is found or error.obj is None):
                raise Unsupported(
                    f"this needs torch.{path}, which PyTorch {torch.__version__} does not have. "
                    f"Backward Twice was tried on PyTorch {_TRIED}."
                ) from None
            raise Unsupported(
                f"torch.{path} cannot be loaded on Python {sys.version.split()[0]}: "
                f"{type(error).__name__}: {error}"
            ) from None
    return found


def private_function(path: str) -> Callable[..., Any]:
    """For a hot path: looked up once, now. If it is missing, only a call of it raises."""
    try:
        return private(path)
    except Unsupported:
        return lambda *args, **kwargs: private(path)(*args, **kwargs)


def say_if_untried() -> None:
    """In a notebook not on stderr, for which nbgrader gives zero."""
    release = tuple(int(part) for part in torch.__version__.split(".")[:2])
    if not OLDEST_TRIED <= release <= NEWEST_TRIED:
        print(
            f"Backward Twice is untried on PyTorch {torch.__version__} (tried: {_TRIED}). "
            "`autograder cases` shows whether it behaves as taught.",
            file=sys.stdout if in_notebook() else sys.stderr,
        )


def import_what_optimizers_need() -> None:
    """A process's first optimizer spends over a second on this import. It touches no tensor."""
    private("_dynamo")
