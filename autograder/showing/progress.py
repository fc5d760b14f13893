"""A learner's standing, as text and as HTML."""

from html import escape

from autograder.course.standing import Standing, Task
from autograder.course.store import FAILED, SOLVED, UNTOUCHED
from autograder.showing.panels import BAD, GOOD, NEUTRAL, panel, prose, table

_MARKS = {SOLVED: "✓", FAILED: "✗", UNTOUCHED: "·"}
_COLOURS = {SOLVED: GOOD, FAILED: BAD, UNTOUCHED: NEUTRAL}
_LEGEND = ",  ".join(f"{mark} {state}" for state, mark in _MARKS.items())
_KINDS = ("prediction", "repair")


def progress_text(standing: Standing) -> str:
    def marks(tasks: list[Task], kind: str) -> str:
        return f"{_count(tasks, kind):>5} " + "".join(_MARKS[t.state] for t in tasks if t.kind == kind)

    rows = [("lesson", "predictions", "repairs")]
    rows += [
        (lesson.id, marks(tasks, "prediction"), marks(tasks, "repair")) for lesson, tasks in standing.lessons
    ]
    first, second = (max(len(row[column]) for row in rows) for column in (0, 1))
    lines = [f"{lesson:{first}}  {cases:{second}}  {repairs}" for lesson, cases, repairs in rows]
    return "\n".join([*filter(None, [standing.notice]), *lines, _LEGEND, "", _next(standing)])


def progress_html(standing: Standing) -> str:
    def marks(tasks: list[Task], kind: str) -> str:
        style = "display:inline-block;width:1.4em;margin-right:2px;text-align:center;border-radius:3px"
        return "".join(
            f'<span title="{escape(t.label)}: {t.state}" '
            f'style="{style};background:rgba({_COLOURS[t.state]},.3)">{_MARKS[t.state]}</span>'
            for t in tasks
            if t.kind == kind
        )

    rows = [["<i>lesson</i>", "<i>predictions</i>", "<i>repairs</i>"]]
    rows += [[escape(x.title), *(marks(tasks, kind) for kind in _KINDS)] for x, tasks in standing.lessons]
    notes = "".join(f"<div>{prose(note)}</div>" for note in (_LEGEND, standing.notice) if note)
    return panel(NEUTRAL if standing.next else GOOD, _next(standing), table(rows) + notes)


def _count(tasks: list[Task], kind: str) -> str:
    states = [task.state for task in tasks if task.kind == kind]
    return f"{states.count(SOLVED)}/{len(states)}"


def _next(standing: Standing) -> str:
    if standing.next is None:
        return "Everything is solved. For more practice there is the drill."
    lesson, task = standing.next
    verb = "predict" if task.kind == "prediction" else "repair"
    return f"Next: {verb} {task.label}, in {lesson.id}."
