"""Reads a learner's guess, and compares it with what the case did."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from autograder.errors import UsageError

FORMS = '"success" or "error at step N"'
_ERROR = re.compile(r"error[\s,:]*(?:(?:at|in|on)\s*)?(?:step[\s:=]*)?(\d{1,9})")


@dataclass(frozen=True)
class Outcome:
    step: int | None  # None for success

    def __str__(self) -> str:
        return "success" if self.step is None else f"error at step {self.step}"


def read_guess(guess: object) -> Outcome | None:
    """None where the learner has not answered."""
    if guess is None or guess is ...:
        return None
    parts = guess if isinstance(guess, tuple | list) else [guess]
    text = " ".join(map(str, parts)).strip().rstrip(".!").lower()
    if text in ("", "?"):
        return None
    if text == "success":
        return Outcome(None)
    if match := _ERROR.fullmatch(text):
        return Outcome(int(match[1]))
    if text == "error":
        raise UsageError('Say at which step too, counting from 0: "error at step N".')
    raise UsageError(f"A guess is {FORMS}, with a number for N; {text[:60]!r} is neither.")


def read_choice(guess: object, words: Collection[str]) -> str | None:
    """None where the learner has not answered."""
    text = "" if guess is None or guess is ... else " ".join(str(guess).lower().split()).rstrip(".!")
    if text in ("", "?"):
        return None
    if text not in words:
        offered = ", ".join(f'"{word}"' for word in words)
        raise UsageError(f"{text[:60]!r} is not one of the choices. Answer with one of {offered}.")
    return text
