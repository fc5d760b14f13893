"""Lesson 3."""

from collections.abc import Iterator
from typing import Any, ClassVar

import torch

from autograder.exercises.base import WIDTH, Check, Exercise, Losses, adam, mlp, mse
from autograder.exercises.conditions import left_alone
from autograder.measuring.recorder import Recording


class TeacherOutsideLoop(Exercise):
    id = "teacher-outside-loop"
    signature = "student, teacher, optimizer, inputs, labels, epochs"
    hints: ClassVar[tuple[str, ...]] = (
        "Which part of the loss's graph is built once, but walked in every epoch?",
        "`backward()` does not know what the optimizer holds. It reaches every leaf that requires grad.",
        "The student needs the teacher's output, but not its graph. Which of the three tools gives you that?",
    )

    def build(self) -> None:
        self.student, self.teacher = mlp(16, WIDTH, 1), mlp(16, WIDTH, 1)
        self.inputs, self.labels = torch.randn(self.size, 16), torch.randn(self.size, 1)
        self.optimizer = adam(self.student)

    def losses(self, step: int) -> Losses:
        return {"fit": mse(self.teacher(self.inputs) - self.labels, self.student(self.inputs))}

    def slips(self, step: int) -> Losses:
        prediction = self.student(self.inputs)
        return {
            "The teacher's term was dropped from the loss.": mse(-self.labels, prediction),
            "The labels were dropped from the loss.": mse(self.teacher(self.inputs), prediction),
        }

    def conditions(self, recording: Recording, returned: Any) -> Iterator[Check]:
        yield left_alone("teacher", self.teacher, recording)


class BorrowedJudge(Exercise):
    id = "borrowed-judge"
    signature = "painter, judge, optimizer, sketches, photos, epochs"
    hints = (
        "The judge is called in two places. Which call is on the path from the painter to the loss?",
        "One call needs no graph. "
        "The other must pass a gradient to its input, but not to the judge's weights.",
        "Only one of the three tools lets a gradient pass through a model. Remember to undo it at the end.",
    )

    def build(self) -> None:
        self.painter, self.judge = mlp(8, WIDTH, 16), mlp(16, WIDTH, 2)
        self.sketches, self.photos = torch.randn(self.size, 8), torch.randn(self.size, 16)
        self.optimizer = adam(self.painter)

    def losses(self, step: int) -> Losses:
        return {"likeness": mse(self.judge(self.painter(self.sketches)), self.judge(self.photos))}

    def conditions(self, recording: Recording, returned: Any) -> Iterator[Check]:
        yield left_alone("judge", self.judge, recording)
