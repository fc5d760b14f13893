"""The one writer on the gradebook. It sets automatic scores only, so manual adjustments stay."""

import json
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from unittest.mock import patch

import nbformat
from nbgrader import api
from nbgrader.preprocessors import AssignLatePenalties, SaveAutoGrades
from nbgrader.utils import parse_utc
from sqlalchemy import select, update

from autograder.classroom.gradebook.course import LOG, install_lesson, load_config, open_gradebook
from autograder.classroom.gradebook.notebooks import as_submitted, autograded_notebook
from autograder.classroom.intake.layouts import Student
from autograder.classroom.lesson import Lesson, notebook_path
from autograder.classroom.results import Results, write_atomically
from autograder.classroom.scoring import Scored


@dataclass
class Entered:
    """What the gradebook holds for one student."""

    automatic: dict[str, float | None] = field(default_factory=dict)
    points: dict[str, float] = field(default_factory=dict)  # with manual scores and extra credit
    adjusted: list[str] = field(default_factory=list)
    adjusted_before_regrade: list[str] = field(default_factory=list)
    comments: dict[str, str] = field(default_factory=dict)
    penalty: float = 0


class Writer:
    def __init__(self, lesson: Lesson, results: Results) -> None:
        self.lesson, self.results = lesson, results
        self.config = load_config(lesson, results)
        self.gradebook = open_gradebook(self.config)
        self.notices = install_lesson(lesson, results, self.config, self.gradebook)
        self.release = json.loads(notebook_path(results.root / "release", lesson.name).read_bytes())
        self.saver = SaveAutoGrades(log=LOG, config=self.config)
        self.saver.gradebook, self.saver.assignment_id, self.saver.notebook_id = (
            self.gradebook,
            *[lesson.name] * 2,
        )

    def close(self) -> None:
        self.gradebook.close()

    def withdraw(self, students: list[Student]) -> None:
        """Clears their automatic scores, and enrols those who are new."""
        session = self.gradebook.db
        for student in students:
            if not session.get(api.Student, student.key):
                session.add(api.Student(id=student.key, lms_user_id=student.platform_id or None))
            theirs = (
                select(api.SubmittedNotebook.id)
                .join(api.SubmittedAssignment)
                .filter_by(student_id=student.key)
            )
            clearing = update(api.Grade).where(api.Grade.notebook_id.in_(theirs))
            session.execute(clearing.values(auto_score=None, needs_manual_grade=True))
        session.commit()

    def enter(self, student: Student, scored: Scored, timestamp: str) -> None:
        notebook = autograded_notebook(self.lesson, self.release, scored)
        submitted_at = None
        with suppress(ValueError, OverflowError):
            submitted_at = parse_utc(timestamp) if timestamp else None
        for folder, content in (("submitted", as_submitted(notebook)), ("autograded", notebook)):
            path = self.results.student_file(folder, student.key, ".ipynb")
            write_atomically(path, json.dumps(content, indent=1))
            if submitted_at:
                write_atomically(path.with_name("timestamp.txt"), timestamp)
        session = self.gradebook.db
        # nbgrader commits after each cell. One transaction a student is faster, and cannot be half done.
        with patch.object(session, "commit", session.flush):
            with session.no_autoflush:
                submission = self.gradebook.update_or_create_submission(self.lesson.name, student.key)
            submission.timestamp = submitted_at
            self.saver.student_id = student.key
            for index, cell in enumerate(notebook["cells"]):
                if "nbgrader" in cell["metadata"]:
                    self.saver.preprocess_cell(
                        nbformat.from_dict(cell | {"source": "".join(cell["source"])}), {}, index
                    )
        session.commit()

    def apply_late_penalties(self) -> None:
        """On every run, since a due date or an extension may have been set in Formgrader since the last."""
        self.gradebook.db.rollback()
        penalised = self._rows(api.SubmittedNotebook.late_submission_penalty)
        students = {student for student, penalty in penalised if penalty}
        if self.gradebook.find_assignment(self.lesson.name).duedate:
            students |= {
                s.student_id
                for s in self.gradebook.assignment_submissions(self.lesson.name)
                if s.total_seconds_late
            }
        self.gradebook.db.commit()
        place = {
            "notebook": self.lesson.name,
            "assignment": self.lesson.name,
            "db_url": self.gradebook.engine.url,
        }
        for student in students:
            resources = {"nbgrader": place | {"student": student}}
            AssignLatePenalties(log=LOG, config=self.config).preprocess(nbformat.v4.new_notebook(), resources)

    def read(self) -> dict[str, Entered]:
        entered: dict[str, Entered] = defaultdict(Entered)
        grade = api.Grade
        columns = (
            grade.auto_score,
            grade.score,
            grade.manual_score,
            grade.extra_credit,
            grade.needs_manual_grade,
        )
        for student, test, automatic, points, manual, extra, unchecked in self._rows(
            api.BaseCell.name, *columns, via=grade
        ):
            entered[student].automatic[test], entered[student].points[test] = automatic, points
            if manual is not None or extra:
                entered[student].adjusted.append(test)
            if manual is not None and unchecked:
                entered[student].adjusted_before_regrade.append(test)
        for student, answer, comment in self._rows(
            api.BaseCell.name, api.Comment.manual_comment, via=api.Comment
        ):
            if comment:
                entered[student].comments[answer] = comment
        for student, penalty in self._rows(api.SubmittedNotebook.late_submission_penalty):
            entered[student].penalty = penalty or 0
        return entered

    def _rows(self, *columns: Any, via: Any = None) -> list[Any]:
        """One query for the class: nbgrader's own objects would need several for each grade."""
        submitted = api.SubmittedAssignment
        query = select(submitted.student_id, *columns).select_from(submitted).join(submitted.notebooks)
        query = query.where(submitted.assignment.has(name=self.lesson.name))
        if via is not None:
            query = query.join(via, via.notebook_id == api.SubmittedNotebook.id).join(via.cell)
        return list(self.gradebook.db.execute(query))
