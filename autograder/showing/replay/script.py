"""What the player shows in each frame: every box's look, the line, the saved bytes and the sentence."""

from collections import Counter
from dataclasses import dataclass

from autograder.measuring.replaying.film import Film, NodeState
from autograder.showing.replay.folding import Box, Cut, Frame
from autograder.showing.replay.sentences import counted, failure_sentence, listed, sentence

Look = tuple[str, str, str, str]  # the state, the title, a detail, and the variables that hold it
_DETAILS = {"freed": "freed", "empty": "saves nothing", "modified": "saved tensor changed"}
_WORST_FIRST: tuple[NodeState, ...] = ("modified", "freed", "live", "empty")


@dataclass(frozen=True)
class Scene:
    frame: Frame
    sentence: str
    looks: dict[int, Look | None]  # of the boxes that have changed; None for one that has vanished
    active: int | None  # a box
    failed: bool
    cause: int | None  # the earlier scene that led to the failure


def scenes_of(film: Film, cut: Cut) -> list[Scene]:
    states: dict[int, NodeState] = {}
    grads: dict[int, str] = {}
    holders: dict[int, list[str]] = {}
    existing: set[int] = set()
    spoiled: dict[int, tuple[int, int]] = {}  # the frame and the line at which each node was freed or changed
    shown: dict[int, Look] = {}
    scenes = []
    for number, frame in enumerate(cut.frames, 1):
        words = "Many more lines run." if frame is cut.left_out else sentence(film, frame, states)
        for moment in frame:
            existing = (
                existing.union(moment.born).difference(moment.gone)
                if moment.born or moment.gone
                else existing
            )
            states |= moment.states
            grads |= moment.grads
            holders = holders if moment.holders is None else moment.holders
            spoiled |= {
                n: (number, moment.line)
                for n, state in moment.states.items()
                if n not in moment.born and (state, moment.kind) in (("freed", "walk"), ("modified", "line"))
            }
        looks = {
            index: _look(film, cut.boxes[index], existing, states, grads, holders)
            for index in sorted(
                {cut.box_of[n] for n in existing if cut.box_of.get(n, len(cut.boxes)) < len(cut.boxes)}
            )
        }
        changes: dict[int, Look | None] = dict.fromkeys(sorted(shown.keys() - looks.keys()))
        changes |= {index: look for index, look in looks.items() if shown.get(index) != look}
        shown, piece = looks, frame[-1].piece
        failed = film.failed_at is not None and frame[-1] is film.moments[film.failed_at]
        cause = spoiled.get(piece) if failed and piece is not None else None
        if failed:
            words = failure_sentence(film, frame, None if piece is None else states.get(piece), cause)
        active = None if piece is None else cut.box_of.get(piece)
        scenes.append(Scene(frame, words, changes, active, failed, cause[0] - 1 if cause else None))
    return scenes


def _look(
    film: Film,
    box: Box,
    existing: set[int],
    states: dict[int, NodeState],
    grads: dict[int, str],
    holders: dict[int, list[str]],
) -> Look:
    members = [n for n in box.members if n in existing]
    first = film.pieces[members[0]]
    held_by = ", ".join(name for n in members for name in holders.get(n, ()))
    if first.is_leaf and len(box.members) == 1:
        return "leaf", first.name or "leaf", f".grad: {grads.get(members[0], 'None')}", ""
    if first.is_leaf:
        filled = sum(grads.get(n, "None") != "None" for n in members)
        return "leaf", f"{len(members)} leaves", f"{filled} have a .grad", ""
    if len(box.members) == 1:
        state = states[members[0]]
        return (
            state,
            first.name,
            _DETAILS.get(state) or f"saves {listed(first.saved).replace('`', '')}",
            held_by,
        )
    counts = Counter(states[n] for n in members)
    detail = ", ".join(
        f"{counts[s]:,} {s.replace('modified', 'changed')}" for s in _WORST_FIRST[:3] if counts[s]
    )
    worst = next(state for state in _WORST_FIRST if counts[state])
    return worst, counted(len(members), "node"), detail or "save nothing", held_by
