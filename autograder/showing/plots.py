"""Peak memory by epoch, as a picture and as text."""

import io
from base64 import b64encode
from contextlib import redirect_stderr
from functools import cache
from typing import Any

from autograder.console import in_notebook, say
from autograder.measuring.memory import MemoryTrace
from autograder.showing.output import emit

_BARS = "▁▂▃▄▅▆▇█"
_DISPLAY_WIDTH = 560
# On a clear ground, this grey and this blue can be read on a light page and on a dark one.
_INK, _LINE = "#7b7b7b", "#2f81d6"
_STYLE = {"font.size": 8.5} | dict.fromkeys(
    ("text.color", "axes.edgecolor", "xtick.color", "ytick.color"), _INK
)


def show_memory(trace: MemoryTrace) -> None:
    if len(trace.peaks) < 2:
        return
    title = f"Peak {trace.device} by epoch"
    top = max(1, *trace.peaks)
    if in_notebook():
        # matplotlib's first run logs to stderr, for which nbgrader would give the cell zero.
        with redirect_stderr(io.StringIO()):
            picture = b64encode(_png(title, trace.peaks, top)).decode()
        emit(title, {"image/png": picture}, {"image/png": {"width": _DISPLAY_WIDTH, "alt": title}})
    else:
        bars = "".join(_BARS[round(max(0, peak) / top * (len(_BARS) - 1))] for peak in trace.peaks)
        say(f"{title}: {bars} (highest {top:,} bytes)")


def _png(title: str, peaks: list[int], top: int) -> bytes:
    from matplotlib import style

    with style.context(["default", _STYLE]):
        axes = _axes()
        axes.lines[0].set_data(range(len(peaks)), peaks)
        last = len(peaks) - 1
        axes.set(xlim=(-0.05 * last, 1.05 * last), ylim=(0, 1.2 * top))
        axes.set_title(title, loc="left", fontsize=9, y=1)
        picture = io.BytesIO()
        axes.figure.savefig(picture, format="png", transparent=True, metadata={"Software": None})
    return picture.getvalue()


@cache
def _axes() -> Any:
    """Made once, since that takes longer than drawing. Without pyplot, which would show it to the learner."""
    from matplotlib.figure import Figure
    from matplotlib.ticker import EngFormatter, MaxNLocator

    axes = Figure(figsize=(6, 1.5), dpi=140).add_axes((0.11, 0.18, 0.86, 0.63))
    axes.plot([], marker="o", markersize=3.5, color=_LINE)
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_locator(MaxNLocator(3))
    axes.yaxis.set_major_formatter(EngFormatter("B"))
    axes.spines[["top", "right"]].set_visible(False)
    return axes
