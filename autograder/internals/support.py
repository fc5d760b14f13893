"""Looks up a private PyTorch name, with a clear message on a release that lacks it."""

from functools import reduce
from typing import Any

import torch

from autograder.errors import UsageError


def private(path: str) -> Any:
    """The object at `torch.<path>`."""
    try:
        return reduce(getattr, path.split("."), torch)
    except AttributeError:
        raise UsageError(
            f"Backward Twice needs torch.{path}, which PyTorch {torch.__version__} does not have. "
            "Install PyTorch 2.13 or 2.14."
        ) from None


def import_what_optimizers_need() -> None:
    """A process's first optimizer spends over a second on this import. It touches no tensor."""
    private("_dynamo")
