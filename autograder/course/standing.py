"""Where a learner stands in each lesson, and what comes next."""

from dataclasses import dataclass
from pathlib import Path

from autograder.course import store
from autograder.course.lessons import Case, Lesson, Repair, lessons


@dataclass(frozen=True)
class Task:
    kind: str  # "prediction" or "repair"
    id: str
    label: str
    state: str


@dataclass(frozen=True)
class Standing:
    lessons: list[tuple[Lesson, list[Task]]]
    notice: str | None

    @property
    def next(self) -> tuple[Lesson, Task] | None:
        pending = ((lesson, t) for lesson, tasks in self.lessons for t in tasks if t.state != store.SOLVED)
        return next(pending, None)


def case_label(function: str) -> str:
    return "case " + function.removeprefix("case_").replace("_", ".")


def standing(folder: Path) -> Standing:
    stored = store.load(folder)

    def task(item: Case | Repair) -> Task:
        kind, label = (
            ("prediction", case_label(item.function)) if isinstance(item, Case) else ("repair", item.id)
        )
        return Task(kind, item.id, label, stored.results.get(f"{kind}:{item.id}", store.UNTOUCHED))

    return Standing([(lesson, [task(item) for item in lesson.tasks]) for lesson in lessons()], stored.notice)


def note_result(folder: Path, kind: str, task_id: str, passed: bool) -> str | None:
    """Stores the latest result, and returns anything that the learner should be told."""
    if not store.is_recording():
        return None
    return store.update(folder, {f"{kind}:{task_id}": store.SOLVED if passed else store.FAILED}).notice
