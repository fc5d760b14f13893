"""Sends a result to a notebook as rich output, and anywhere else as text."""

import sys
from typing import Any

# A grader or a test reads this part of a report; people see the others.
RESULT_MIME = "application/vnd.backward-twice.result+json"


def in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


def emit(text: str, rich: dict[str, Any] | None = None, metadata: dict[str, Any] | None = None) -> None:
    """`rich` maps MIME types to other forms of `text`."""
    if in_notebook():
        from IPython.display import display

        display({"text/plain": text, **(rich or {})}, raw=True, metadata=metadata)
    else:
        print(text)
