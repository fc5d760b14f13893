"""One plain sentence for each frame."""

from collections.abc import Sequence

from autograder.measuring.replaying.film import Film, Moment, NodeState
from autograder.showing.replay.folding import Frame

_MOST_NAMED = 3


def listed(words: Sequence[str]) -> str:
    words = list(dict.fromkeys(words))
    if len(words) > _MOST_NAMED:
        words[_MOST_NAMED - 1 :] = [f"{len(words) - _MOST_NAMED + 1} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def sentence(film: Film, frame: Frame, before: dict[int, NodeState]) -> str:
    """`before` has the nodes' states as they were when the frame began."""
    last = frame[-1]
    if last.kind == "walk":
        return _walk(film, frame, before)
    clauses, vanishing = _changes(film, frame), _vanishing(film, frame)
    if last.kind == "end":
        return f"The function returns, and its variables go{vanishing}."
    if last.kind == "call":
        start = "" if last.piece is None else f" at {_name(film, last.piece)}"
        clauses.append(
            f"starts backward{start}" + (", asking it to keep the graph" if last.keeps_graph else "")
        )
    elif last.raised:
        clauses.append("raises an error")
    elif not clauses:
        clauses.append("is done" if vanishing or _ends_a_call(film, frame) else "does not change the graph")
    return f"{_line(film, last)} {_joined(clauses)}{vanishing}."


def failure_sentence(film: Film, frame: Frame, state: NodeState | None, cause: tuple[int, int] | None) -> str:
    """`cause` is the frame, counted from 1, and the line at which the failing node was freed or changed."""
    last = frame[-1]
    if last.piece is None or state not in ("freed", "modified"):
        return f"{_line(film, last)} raises {film.failure}"
    when = f"line {cause[1]} (frame {cause[0]})" if cause else "an earlier line"
    did = f"the backward call on {when}" if cause and state == "freed" else when
    what = (
        "has already freed what it saved"
        if state == "freed"
        else "has changed, in place, a tensor that it saved"
    )
    return f"Backward fails at {_name(film, last.piece)}, because {did} {what}."


def _walk(film: Film, frame: Frame, before: dict[int, NodeState]) -> str:
    ran = [moment.piece for moment in frame if moment.kind == "walk" and moment.piece is not None]
    nodes, leaves = ([n for n in ran if film.pieces[n].is_leaf == wanted] for wanted in (False, True))
    holding = [n for n in nodes if before.get(n) in ("live", "modified")]
    verb = "keeps" if frame[-1].keeps_graph else "frees"
    clauses = []
    if len(nodes) == 1 and holding:
        clauses += [
            f"runs {_name(film, nodes[0])}",
            f"{verb} what it saved ({listed(film.pieces[nodes[0]].saved)})",
        ]
    elif len(nodes) == 1:
        clauses.append(f"runs {_name(film, nodes[0])}, which has nothing to free")
    elif nodes:
        clauses += [f"runs {len(nodes):,} nodes", f"{verb} what {len(holding):,} of them saved"]
    if leaves:
        value = frame[-1].grads.get(leaves[0], "") if len(ran) == 1 else ""
        now = f", which is now {value}" if value not in ("", "filled") else ""
        clauses.append(f"adds to {listed([_grad(film, n) for n in leaves])}{now}")
    if built := sum(not film.pieces[n].is_leaf for moment in frame for n in moment.born):
        clauses.append(f"records its own work as {counted(built, 'new node')}")
    return f"Backward {_joined(clauses)}."


def _changes(film: Film, frame: Frame) -> list[str]:
    born = [n for moment in frame for n in moment.born]
    nodes, leaves = ([n for n in born if film.pieces[n].is_leaf == wanted] for wanted in (False, True))
    clauses = []
    if leaves and not nodes:
        clauses.append(
            f"has a new leaf, {_name(film, leaves[0])}"
            if len(leaves) == 1
            else f"has {len(leaves)} new leaves"
        )
    savers = [n for n in nodes if film.pieces[n].saved]
    if len(nodes) == 1:
        clauses.append(
            f"builds {_name(film, nodes[0])}, which saves {listed(film.pieces[nodes[0]].saved) or 'nothing'}"
        )
    elif len(savers) == 1:
        saved = listed(film.pieces[savers[0]].saved)
        clauses.append(f"builds {len(nodes):,} nodes, of which {_name(film, savers[0])} saves {saved}")
    elif nodes:
        clauses.append(f"builds {len(nodes):,} nodes, of which {len(savers) or 'none'} save tensors")
    if rewritten := [_name(film, n) for moment in frame for n in moment.rewritten]:
        clauses.append(f"writes new values into {listed(rewritten)}")
    lines = [moment for moment in frame if moment.kind == "line"]  # a backward call only finds out
    if changed := [n for moment in lines for n, state in moment.states.items() if state == "modified"]:
        clauses.append(f"changes, in place, what {listed([_name(film, n) for n in changed])} saved")
    elif any(moment.wrote_into_saved for moment in frame):
        clauses.append("writes into memory that a node has saved")
    grads = {n: words for moment in frame for n, words in moment.grads.items() if n not in born}
    for value in ("None", "zero"):
        if cleared := [_grad(film, n) for n, words in grads.items() if words == value]:
            clauses.append(f"sets {listed(cleared)} to {value}")
    if written := [_grad(film, n) for n, words in grads.items() if words not in ("None", "zero")]:
        clauses.append(f"changes {listed(written)}")
    return clauses


def _vanishing(film: Film, frame: Frame) -> str:
    gone = [n for moment in frame for n in moment.gone if not film.pieces[n].is_leaf]
    if len(gone) == 1:
        return f"; {_name(film, gone[0])} vanishes, because nothing holds it now"
    return f"; {len(gone):,} nodes vanish, because nothing holds them now" if gone else ""


def _ends_a_call(film: Film, frame: Frame) -> bool:
    index = next(index for index, moment in enumerate(film.moments) if moment is frame[0])
    return index > 0 and film.moments[index - 1].kind in ("walk", "call")


def _joined(clauses: list[str]) -> str:
    return ", and ".join(filter(None, [", ".join(clauses[:-1]), *clauses[-1:]]))


def _line(film: Film, moment: Moment) -> str:
    """A line of another cell or file is named by its function, since its number would mislead."""
    main = min(film.moments, key=lambda other: other.depth)
    return f"Line {moment.line}" + ("" if moment.file == main.file else f" of `{moment.function}`")


def _name(film: Film, number: int) -> str:
    piece = film.pieces[number]
    return piece.name if not piece.is_leaf else f"`{piece.name}`" if piece.name else "an unnamed leaf"


def _grad(film: Film, number: int) -> str:
    return f"`{name}.grad`" if (name := film.pieces[number].name) else "the `.grad` of an unnamed leaf"
