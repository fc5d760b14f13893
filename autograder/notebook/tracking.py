"""`progress`, and the recording that feeds it."""

import os
from pathlib import Path

from autograder.console import say
from autograder.course import store
from autograder.course.standing import note_result, standing
from autograder.errors import UsageError
from autograder.showing.output import emit
from autograder.showing.progress import progress_html, progress_text

_told: set[str] = set()
_results: dict[tuple[str, str], bool] = {}  # this kernel's, which follow it to a newly chosen folder


def progress(folder: str | os.PathLike[str] | None = None) -> None:
    """Shows what is solved, and what comes next. Given a folder, it keeps progress there from now on."""
    if folder is not None:
        _move_to(Path(folder).expanduser().absolute())
    now = standing(_folder())
    emit(progress_text(now), {"text/html": progress_html(now)})


def track(kind: str, task_id: str, passed: bool) -> None:
    _results[kind, task_id] = passed
    _tell(note_result(_folder(), kind, task_id, passed))


def _move_to(folder: Path) -> None:
    try:
        folder.mkdir(exist_ok=True)
    except FileNotFoundError:
        raise UsageError(f"{folder.parent} does not exist. If it is a drive, mount it first.") from None
    except OSError as error:
        cause = "it is a file" if isinstance(error, FileExistsError) else error.strerror
        raise UsageError(f"progress cannot be kept in {folder}: {cause}") from None
    os.environ[store.FOLDER_VARIABLE] = str(folder)
    for (kind, task_id), passed in _results.items():
        _tell(note_result(folder, kind, task_id, passed))


def _tell(notice: str | None) -> None:
    if notice and notice not in _told:
        _told.add(notice)
        say(notice)


def _folder() -> Path:
    try:
        return store.chosen_folder() or store.course_folder(Path()) or Path.cwd()
    except FileNotFoundError:  # the working directory has been deleted
        return Path()
