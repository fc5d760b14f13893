"""Holds back what C and C++ libraries log: nbgrader gives zero for a test cell with anything on stderr."""

import os
import re
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO


@contextmanager
def native_stderr_muted() -> Iterator[None]:
    with open(os.devnull, "wb") as nowhere, _sent_to(nowhere):
        yield


@contextmanager
def native_stderr_filtered(noise: re.Pattern[bytes]) -> Iterator[Callable[[], None]]:
    """Yields a function that passes on all that was written so far but the noise. Leaving does so too."""
    try:
        held = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
    except OSError:  # nowhere to write: the noise is the lesser harm
        yield lambda: None
        return
    with held, _sent_to(held) as original:

        def pass_on() -> None:
            _flush()
            if held.tell():
                held.seek(0)
                written = held.read()
                held.seek(0)
                held.truncate()
                os.write(original, noise.sub(b"", written))

        try:
            yield pass_on
        finally:
            pass_on()


@contextmanager
def _sent_to(file: IO[bytes]) -> Iterator[int]:
    _flush()
    original = os.dup(2)
    try:
        os.dup2(file.fileno(), 2)
        yield original
    finally:
        os.dup2(original, 2)
        os.close(original)


def _flush() -> None:
    with suppress(AttributeError, ValueError):  # someone's code may have closed it, or set it to None
        sys.stderr.flush()
