"""`replay`: a program's graph over time."""

import os
import sys
from collections.abc import Callable

import torch

from autograder.console import in_notebook
from autograder.errors import UsageError
from autograder.measuring.failure import Failure
from autograder.measuring.interrupts import brief_interrupts
from autograder.measuring.isolation import isolated
from autograder.measuring.replaying.camera import Camera, Enough
from autograder.measuring.replaying.film import Film
from autograder.showing.output import emit
from autograder.showing.replay.page import Replay


class ReplayedBlock:
    """After the block, `.film` has what was recorded."""

    film: Film | None = None

    def __enter__(self) -> "ReplayedBlock":
        caller = sys._getframe(1)
        self._camera = None if _is_grading() else Camera("the block", caller, block=caller).__enter__()
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        if self._camera:
            self._camera.__exit__(kind, error, traceback)
            self.film = self._camera.film
            _show(self.film)
        return isinstance(error, RuntimeError)


def replay(function: Callable[[], object] | None = None) -> ReplayedBlock | None:
    """Runs `function` once, or the block of `with replay():`, and shows a player that steps through the run.

    A RuntimeError, which is what autograd raises, is shown there and goes no further.
    """
    if function is None:
        return ReplayedBlock()
    if not callable(function):
        raise UsageError("replay needs a function that takes no arguments: pass it without calling it")
    if not _is_grading():
        with brief_interrupts():
            _show(_film_of(function))
    return None


def offer_replay(case: Callable[[], object]) -> None:
    """A run of its own, so that recording has no say in a mark."""
    if not in_notebook() or _is_grading():
        return
    try:
        with isolated(seed=0, dtype=torch.float32, device=torch.device("cpu")):
            shown = Replay(_film_of(case, only_the_start=True))
        html = shown.html(folded=True)
    except Exception as error:  # it must not cost the prediction its mark
        emit(f"There is no replay: {Failure.of(error)}")
        return
    emit(shown.heading, {"text/html": html})


def _film_of(function: Callable[[], object], only_the_start: bool = False) -> Film:
    camera = Camera(
        getattr(function, "__name__", "the function"), sys._getframe(), only_the_start=only_the_start
    )
    try:
        with camera:
            function()
    except (RuntimeError, Enough):
        return camera.film
    camera.note_return()
    return camera.film


def _show(film: Film) -> None:
    shown = Replay(film)
    emit(shown.text(), {"text/html": shown.html()} if in_notebook() else None)


def _is_grading() -> bool:
    return "NBGRADER_EXECUTION" in os.environ
