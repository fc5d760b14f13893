"""Loads Graphviz only when there is something to draw: on a bare server it does not load."""

from typing import Any

from autograder.errors import Unsupported

# Its wheel carries Graphviz, but not these, which every desktop has.
_SYSTEM_PACKAGES = "libglib2.0-0 libxrender1 libxext6 libexpat1"


def new_graph(**settings: Any) -> Any:
    try:
        from pygraphviz import AGraph
    except ImportError as error:
        raise Unsupported(
            f"There is no picture, because Graphviz does not load ({error}). "
            f"On Debian or Ubuntu, `apt install {_SYSTEM_PACKAGES}` mends that."
        ) from None
    return AGraph(**settings)
