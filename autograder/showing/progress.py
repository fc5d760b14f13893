"""A learner's standing, as text and as HTML."""

from collections.abc import Callable
from html import escape

from autograder.course.lessons import Lesson
from autograder.course.standing import Standing, Task
from autograder.course.store import FAILED, SOLVED, UNTOUCHED
from autograder.showing.panels import BAD, GOOD, NEUTRAL, link, panel, paragraph, table

Address = Callable[[Lesson], str | None]  # of the learner's copy, if it can be linked to
HEADINGS = {"prediction": "predictions", "repair": "repairs", "practice": "practice (unscored)"}
_MARKS = {SOLVED: "✓", FAILED: "✗", UNTOUCHED: "·"}
_COLOURS = {SOLVED: GOOD, FAILED: BAD, UNTOUCHED: NEUTRAL}
_LEGEND = ",  ".join(f"{mark} {state}" for state, mark in _MARKS.items())
_ALL_SOLVED = "Everything is solved. For more practice there is the drill."


def progress_text(standing: Standing) -> str:
    def marks(tasks: list[Task]) -> str:
        count = f"{solved(tasks)}/{len(tasks)}"
        return f"{count:>5} " + "".join(_MARKS[task.state] for task in tasks) if tasks else ""

    rows = [["lesson", *HEADINGS.values()]]
    rows += [[x.id, *(marks(of_kind(tasks, kind)) for kind in HEADINGS)] for x, tasks in standing.lessons]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    ending = f"Next: {_step(*standing.next)}." if standing.next else _ALL_SOLVED
    return "\n".join([*filter(None, [standing.notice]), *lines, _LEGEND, "", ending])


def progress_html(standing: Standing, address: Address) -> str:
    rows = [[f"<i>{heading}</i>" for heading in ("lesson", *HEADINGS.values())]]
    rows += [
        [link(lesson.title, address(lesson)), *(marks_html(of_kind(tasks, kind)) for kind in HEADINGS)]
        for lesson, tasks in standing.lessons
    ]
    body = table(rows) + paragraph(_LEGEND) + paragraph(standing.notice or "")
    if standing.next is None:
        return panel(GOOD, _ALL_SOLVED, body)
    lesson, task = standing.next
    step = link(_step(lesson, task), task_address(address(lesson), lesson, task))
    return panel(NEUTRAL, "Next: ", f"<b>{step}.</b>{body}")


def marks_html(tasks: list[Task]) -> str:
    style = "display:inline-block;width:1.4em;margin-right:2px;text-align:center;border-radius:3px"
    return "".join(
        f'<span title="{escape(task.label)}: {task.state}" '
        f'style="{style};background:rgba({_COLOURS[task.state]},.3)">{_MARKS[task.state]}</span>'
        for task in tasks
    )


def of_kind(tasks: list[Task], kind: str) -> list[Task]:
    return [task for task in tasks if task.kind == kind]


def solved(tasks: list[Task]) -> int:
    return sum(task.state == SOLVED for task in tasks)


def task_address(notebook: str | None, lesson: Lesson, task: Task) -> str | None:
    if task.id == lesson.tasks[0].id and task.state == UNTOUCHED:
        return notebook  # the teaching stands above the first task
    return notebook and f"{notebook}#cell-id={'case' if task.kind == 'prediction' else 'repair'}-{task.id}"


def _step(lesson: Lesson, task: Task) -> str:
    return f"{'predict' if task.kind == 'prediction' else 'repair'} {task.label}, in {lesson.id}"
