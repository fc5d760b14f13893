"""Fits a film into a few frames and boxes.

A frame is a run of moments. A box is one piece, or the pieces that one frame built. Each box has a place for
life, and a later box of the same line takes the place over, so that a loop's picture does not grow.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import groupby

from autograder.measuring.replaying.film import Film, Moment

MOST_FRAMES = 120
MOST_PLACES = 48
_LARGEST_UNFOLDED = (MOST_PLACES, 12, 6, 1)  # nodes of one line; tried in this order
_ROOMY = 14  # places
_MOST_LEAVES = 12
_CALLS_IN_FULL = 2

Frame = list[Moment]


@dataclass
class Box:
    members: list[int]
    place: int
    first_frame: int


@dataclass
class Cut:
    frames: list[Frame]
    boxes: list[Box] = field(default_factory=list)
    box_of: dict[int, int] = field(default_factory=dict)  # by piece
    notes: list[str] = field(default_factory=list)
    left_out: Frame | None = None  # the one frame that stands for the middle of a long run

    @property
    def places(self) -> int:
        return len({box.place for box in self.boxes})


def fold(film: Film) -> Cut:
    moments = film.moments if film.failed_at is None else film.moments[: film.failed_at + 1]
    if not moments:
        return Cut([])
    deepest = max(moment.depth for moment in moments)
    shallowest = max((m.depth for m in moments if m.kind == "call"), default=min(m.depth for m in moments))
    for depth in range(deepest, shallowest - 1, -1):
        frames = _stepping_over(moments, depth, shallowest)
        if depth > shallowest and sum(frame[-1].kind != "walk" for frame in frames) > MOST_FRAMES:
            continue
        cut = _boxed(film, frames, MOST_PLACES, pause=1)
        for largest in _LARGEST_UNFOLDED if cut.places > _ROOMY else ():
            if (cut := _boxed(film, frames, largest, pause=0)).places <= MOST_PLACES:
                break
        if cut.places <= MOST_PLACES:
            break
    if depth < deepest:
        cut.notes.append("The program is long, so a call of an inner function is shown as one frame.")
    if any(len(box.members) > 1 for box in cut.boxes):
        cut.notes.append(
            f"The graph needs over {MOST_PLACES} boxes, or has many leaves, so some share a box."
        )
    if cut.places > MOST_PLACES:
        end = max(1, min(box.first_frame for box in cut.boxes if box.place >= MOST_PLACES))
        cut.frames, cut.boxes = cut.frames[:end], [box for box in cut.boxes if box.first_frame < end]
        cut.notes.append(f"The replay stops where the graph outgrows {MOST_PLACES} boxes.")
    _shorten(cut)
    return cut


def _stepping_over(moments: list[Moment], depth: int, main_depth: int) -> list[Frame]:
    """Lines deeper than `depth` get no frame. Nor does a helper's line that changes nothing."""
    frames: list[Frame] = [[]]
    for moment in moments:
        frames[-1].append(moment)
        changes = moment.kind != "line" or moment.born or moment.gone or moment.states or moment.grads
        if (
            moment.depth <= (depth if changes or moment.wrote_into_saved else main_depth)
            or moment is moments[-1]
        ):
            frames.append([])
    return frames[:-1]


def _boxed(film: Film, frames: list[Frame], largest: int, pause: int) -> Cut:
    """A place stays empty for `pause` frames, so that an old graph is seen to go as the new one comes."""
    cut = Cut(frames)
    last_frame = {n: index for index, frame in enumerate(frames) for moment in frame for n in moment.gone}
    fold_leaves = sum(piece.is_leaf and bool(piece.name) for piece in film.pieces) > _MOST_LEAVES
    occupants: dict[object, list[list[int]]] = defaultdict(list)  # each place's number, and when it is free
    count = 0
    for index, frame in enumerate(frames):
        born = [n for moment in frame for n in moment.born if last_frame.get(n) != index]
        leaves, nodes = ([n for n in born if film.pieces[n].is_leaf == wanted] for wanted in (True, False))
        groups = [leaves] if fold_leaves and leaves else [[n] for n in leaves]
        groups += [nodes] if len(nodes) > largest else [[n] for n in nodes]
        taken: Counter[object] = Counter()
        for members in groups:
            kind = frame[-1].file, frame[-1].line, film.pieces[members[0]].name, len(members) > 1
            taken[kind] += 1
            places = occupants[kind, taken[kind]]
            place = next((place for place in places if place[1] + pause <= index), None)
            if place is None:
                places.append(place := [count, 0])
                count += 1
            place[1] = max(last_frame.get(n, len(frames)) for n in members)
            cut.box_of |= dict.fromkeys(members, len(cut.boxes))
            cut.boxes.append(Box(members, place[0], index))
    return cut


def _shorten(cut: Cut) -> None:
    def where(frame: Frame) -> object:
        return cut.box_of.get(frame[-1].piece or 0) if frame[-1].kind == "walk" else id(frame)

    cut.frames = _joined(cut.frames, [where(frame) for frame in cut.frames])
    if len(cut.frames) > MOST_FRAMES:
        calls, keys = 0, []
        for frame in cut.frames:
            calls += frame[-1].kind == "call"
            keys.append(calls if frame[-1].kind == "walk" and calls > _CALLS_IN_FULL else id(frame))
        if len(shorter := _joined(cut.frames, keys)) < len(cut.frames):
            cut.frames = shorter
            cut.notes.append(f"Only the first {_CALLS_IN_FULL} backward calls are shown node by node.")
    if len(cut.frames) > MOST_FRAMES:
        head, tail = 2 * MOST_FRAMES // 3, MOST_FRAMES // 3 - 1
        middle = cut.frames[head:-tail]
        cut.left_out = [moment for frame in middle for moment in frame]
        cut.frames[head:-tail] = [cut.left_out]
        cut.notes.append(f"A replay has at most {MOST_FRAMES} frames, so {len(middle):,} are shown as one.")


def _joined(frames: list[Frame], keys: list[object] | list[int]) -> list[Frame]:
    runs = groupby(zip(keys, frames, strict=True), key=lambda pair: pair[0])
    return [[moment for _, frame in run for moment in frame] for _, run in runs]
