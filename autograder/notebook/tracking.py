"""`progress`, and the recording that feeds it."""

from pathlib import Path

from autograder.console import say
from autograder.course import store
from autograder.course.standing import note_result, standing
from autograder.showing.output import emit
from autograder.showing.progress import progress_html, progress_text

_told: set[str] = set()


def progress() -> None:
    """Shows what is solved, and what comes next."""
    now = standing(_folder())
    emit(progress_text(now), {"text/html": progress_html(now)})


def track(kind: str, task_id: str, passed: bool) -> None:
    notice = note_result(_folder(), kind, task_id, passed)
    if notice and notice not in _told:
        _told.add(notice)
        say(notice)


def _folder() -> Path:
    try:
        return store.course_folder(Path()) or Path.cwd()
    except FileNotFoundError:  # the working directory has been deleted
        return Path()
