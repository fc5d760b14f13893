"""Finds every task in `autograder.tasks.by_lesson` by its id."""

from autograder.plugins import classes_by_id
from autograder.tasks import by_lesson
from autograder.tasks.base import Task

TASKS = classes_by_id(by_lesson, Task)


def find_task(task_id: object) -> type[Task] | None:
    return TASKS.get(task_id) if isinstance(task_id, str) else None
