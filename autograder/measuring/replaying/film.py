"""What a replay records: plain data."""

from dataclasses import dataclass, field
from typing import Literal

from autograder.measuring.failure import Failure

NodeState = Literal["live", "freed", "modified", "empty"]  # an empty node saved nothing


@dataclass
class Piece:
    """A node, or a leaf. Its number is its place in `Film.pieces`."""

    name: str
    is_leaf: bool
    inputs: tuple[int, ...] = ()
    saved: tuple[str, ...] = ()  # in words


@dataclass
class Moment:
    """What has changed since the last moment, and the totals after that."""

    # A line has finished; a backward call is about to start; it has run one piece; the function has returned.
    kind: Literal["line", "call", "walk", "end"]
    file: str
    line: int
    depth: int  # of the user's calls
    function: str = ""
    wrote_into_saved: bool = False  # whether or not a version counter noticed
    rewritten: list[int] = field(default_factory=list)  # leaves whose values were changed in place
    born: list[int] = field(default_factory=list)
    gone: list[int] = field(default_factory=list)
    states: dict[int, NodeState] = field(default_factory=dict)
    grads: dict[int, str] = field(default_factory=dict)  # each leaf's `.grad`, in words
    holders: dict[int, list[str]] | None = None  # the variables that lead to each piece; None if as before
    piece: int | None = None  # where backward is, or where it failed
    keeps_graph: bool = False
    raised: bool = False
    live: int = 0
    freed: int = 0
    saved_bytes: int = 0


@dataclass
class Film:
    title: str
    pieces: list[Piece] = field(default_factory=list)
    moments: list[Moment] = field(default_factory=list)
    sources: dict[str, list[str]] = field(default_factory=dict)
    failure: Failure | None = None
    failed_at: int | None = None  # the moment at which that error was first raised
    notes: list[str] = field(default_factory=list)  # what was not recorded

    def to_json(self) -> dict[str, object]:
        lines = [m for m in self.moments if m.kind == "line"]
        return {
            "lines": [{"line": m.line, "live": m.live, "freed": m.freed} for m in lines],
            "error": str(self.failure) if self.failure else None,
            "notes": self.notes,
        }
