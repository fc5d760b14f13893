"""Writes every report, from the records and the gradebook as they are now."""

from typing import TYPE_CHECKING

from autograder.classroom.lesson import Lesson
from autograder.classroom.reports.pages import ClassPage, feedback_page
from autograder.classroom.reports.platforms import Form, fill, new_canvas_form
from autograder.classroom.reports.standing import Standing, standing_of
from autograder.classroom.reports.table import grades_csv
from autograder.classroom.results import Results, write_atomically

if TYPE_CHECKING:
    from autograder.classroom.gradebook.writer import Entered


def publish(
    lesson: Lesson, results: Results, entered: dict[str, "Entered"], form: Form | None
) -> tuple[list[Standing], list[str]]:
    """Also returns what the instructor should be told."""
    standings, class_page, notices = [], ClassPage(lesson), list[str]()
    for record in results.records():
        key = record.student.key
        standings.append(standing := standing_of(record, entered[key]))
        class_page.add(record)
        page = feedback_page(lesson, record, standing, entered[key].comments)
        write_atomically(results.feedback(key), page)
    write_atomically(results.root / "grades.csv", grades_csv(lesson, standings))
    write_atomically(results.root / "class.html", class_page.render(standings))
    if form := form or new_canvas_form(lesson, standings):
        content, notices = fill(form, lesson, standings)
        write_atomically(results.root / f"{form.platform}.csv", content)
    elif any(standing.student.platform == "moodle" for standing in standings):
        notices = [
            "For a file to upload to Moodle, run this again with --gradebook and its grading worksheet."
        ]
    return standings, notices
