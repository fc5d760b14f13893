"""Does once, before any fork, the slow first-time work that every kernel would repeat."""

import io
import sys


def warm_up(imports: list[str], thoroughly: bool) -> None:
    """No tensor is touched: a child forked after tensor work can hang in a thread pool that it lacks."""
    for statement in imports:
        exec(statement, {})
    if thoroughly and "torch" in sys.modules:
        from autograder.internals.support import import_what_optimizers_need

        import_what_optimizers_need()
        _draw_once()


def _draw_once() -> None:
    from matplotlib import style
    from matplotlib.figure import Figure

    with style.context("default"):
        figure = Figure(figsize=(2, 2))
        figure.subplots().plot([0, 1], marker="o")
        figure.savefig(io.BytesIO(), format="png")
