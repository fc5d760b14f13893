"""`grades.csv`."""

import csv
import io
from collections.abc import Iterable

from autograder.classroom.lesson import Lesson
from autograder.classroom.reports.standing import Standing, number


def grades_csv(lesson: Lesson, standings: list[Standing]) -> bytes:
    # Excel needs the byte-order mark to show accents. A script that does not expect one finds it stuck to
    # the first heading, so that is one which scripts do not need.
    rows = [
        ["lesson", "student", "score", "max_score", "status", "note", *(test.id for test in lesson.tests)]
    ]
    for standing in standings:
        points = (number(standing.points.get(test.id)) for test in lesson.tests)
        who, note = as_text(standing.student.label), as_text("; ".join(standing.notes))
        rows.append(
            [
                lesson.name,
                who,
                number(standing.score),
                number(lesson.max_score),
                standing.status,
                note,
                *points,
            ]
        )
    return to_csv(rows).encode("utf-8-sig")


def as_text(value: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{value}" if value.lstrip().startswith(("=", "+", "-", "@")) else value


def to_csv(rows: Iterable[list[str]], delimiter: str = ",") -> str:
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(rows)
    return text.getvalue()
