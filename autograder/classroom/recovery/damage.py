"""Says what had happened to a notebook's cells, for the notes in `grades.csv`."""

from collections import Counter
from collections.abc import Iterable

from autograder.classroom.code import analyse
from autograder.classroom.lesson import Lesson
from autograder.classroom.recovery.matching import Matched

_LISTED = 3


def describe_damage(lesson: Lesson, cells: list[Matched]) -> list[str]:
    locked = set(lesson.given) | {test.index for test in lesson.tests}
    graded = locked | {question.index for question in lesson.questions}
    copies = Counter(m.index for m in cells)
    ours = [(m.index, m) for m in cells if m.index is not None and m.index in graded]
    found = {
        "duplicated": {i for i in graded if copies[i] > 1},
        "restored deleted": {i for i in locked if not copies[i]},
        "restored edited": {i for i, m in ours if i in locked and not m.unchanged},
        "ran in spite of skip-execution": {i for i, m in ours if m.cell.skipped},
        "ran as code": {i for i, m in ours if i not in locked and m.cell.kind != "code"},
    }
    notes = [
        f"{what}: {listing(lesson.master[i].ids[0] for i in sorted(indices))}"
        for what, indices in found.items()
        if indices
    ]
    if any(not m.cell.nbgrader for _, m in ours):
        notes.append("recognised cells without nbgrader metadata")
    tested = {name for test in lesson.tests for name in analyse(test.visible).reads}
    tested -= {question.name for question in lesson.questions}
    rebound = {name for m in cells if m.code and not m.unchanged and m.index not in lesson.given
               for name in m.code.binds & tested}  # fmt: skip
    if rebound:
        notes.append(f"ignored the rebinding of: {listing(sorted(rebound))}")
    return notes


def listing(names: Iterable[str]) -> str:
    names = list(names)
    rest = f" and {len(names) - _LISTED} more" if len(names) > _LISTED else ""
    return ", ".join(names[:_LISTED]) + rest
