"""What a task is made of."""

from collections.abc import Iterator
from typing import Any, ClassVar

from autograder.exercises.base import Check


class Task:
    id: ClassVar[str]
    name: ClassVar[str]  # of the function or class that the answer defines
    hints: ClassVar[tuple[str, ...]]
    is_practice: ClassVar[bool] = False  # unscored: a wrong answer does not raise

    def checks(self, answer: Any, seed: int) -> Iterator[Check]:
        """Calls the answer and judges what it does. An error that gets out is reported as the answer's."""
        raise NotImplementedError
