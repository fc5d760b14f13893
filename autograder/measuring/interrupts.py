"""Turns the stop button's long traceback into one line that names the learner's own."""

from collections.abc import Iterator
from contextlib import contextmanager

from autograder.errors import Interrupted
from autograder.measuring.failure import Failure


@contextmanager
def brief_interrupts() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt as interrupt:
        if type(interrupt) is not KeyboardInterrupt:
            raise
        place = Failure.of(interrupt).place
        where = f"at {place.quoted}" if place else "before it was done"
        raise Interrupted(
            f"stopped {where}. Nothing was recorded. If a loop never ends, change it and run this again."
        ) from None
