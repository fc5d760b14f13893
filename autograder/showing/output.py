"""Sends a result to a notebook as rich output, and anywhere else as text."""

from typing import Any

from autograder.console import in_notebook, say

# A grader or a test reads this part of a report; people see the others.
RESULT_MIME = "application/vnd.backward-twice.result+json"


def emit(text: str, rich: dict[str, Any] | None = None, metadata: dict[str, Any] | None = None) -> None:
    """`rich` maps MIME types to other forms of `text`."""
    if in_notebook():
        from IPython.display import display

        display({"text/plain": text, **(rich or {})}, raw=True, metadata=metadata)
    else:
        say(text)
