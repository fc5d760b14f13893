"""An exception as plain data. The exception itself would keep every tensor of its frames alive."""

import linecache
import re
import sysconfig
import traceback
from dataclasses import dataclass
from pathlib import Path
from types import FrameType

_LIBRARIES = (
    *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")),
    str(Path(__file__).parents[1] / "_")[:-1],
    "<frozen",
)
_MESSAGE_LIMIT = 300
# Past these words PyTorch's messages give shapes, and advice that this course argues against.
_GISTS = re.compile(
    "Trying to backward through the graph a second time"
    "|one of the variables needed for gradient computation has been modified by an inplace operation"
)


@dataclass(frozen=True)
class Place:
    line: int
    source: str

    @classmethod
    def of(cls, frame: FrameType, line: int | None = None) -> "Place":
        line = line or frame.f_lineno
        return cls(line, linecache.getline(frame.f_code.co_filename, line).strip())

    def __str__(self) -> str:
        return f"line {self.line}" + (f" (`{self.source}`)" if self.source else "")


@dataclass(frozen=True)
class Failure:
    kind: str
    message: str
    place: Place | None

    @classmethod
    def of(cls, error: BaseException) -> "Failure":
        frames = own_frames(error)
        text = str(error).strip()
        gist = _GISTS.match(text)
        message = gist.group() if gist else text.partition("\n")[0][:_MESSAGE_LIMIT]
        return cls(type(error).__name__, message, Place.of(*frames[-1]) if frames else None)

    def __str__(self) -> str:
        return f"{self.kind}: {self.message}" if self.message else self.kind


def own_frames(error: BaseException) -> list[tuple[FrameType, int]]:
    """The traceback's frames and lines outside any library, outermost first."""
    return [
        (frame, line)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if not frame.f_code.co_filename.startswith(_LIBRARIES)
    ]
