"""Finds every exercise in `autograder.exercises.by_lesson` by its id."""

import difflib
import pkgutil
from importlib import import_module

from autograder.errors import UsageError
from autograder.exercises import by_lesson
from autograder.exercises.base import Exercise

EXERCISES: dict[str, type[Exercise]] = {
    member.id: member
    for module in pkgutil.iter_modules(by_lesson.__path__, f"{by_lesson.__name__}.")
    for member in vars(import_module(module.name)).values()
    if isinstance(member, type) and issubclass(member, Exercise) and "id" in vars(member)
}


def find_exercise(exercise_id: str) -> type[Exercise]:
    if not isinstance(exercise_id, str):
        raise UsageError(f"the exercise's id comes first, as a string; got {type(exercise_id).__name__}")
    if exercise_id in EXERCISES:
        return EXERCISES[exercise_id]
    if close := difflib.get_close_matches(exercise_id, EXERCISES, n=1):
        raise UsageError(f"there is no exercise {exercise_id!r}. Did you mean {close[0]!r}?")
    raise UsageError(f"there is no exercise {exercise_id!r}. Choose from: {', '.join(EXERCISES)}")
