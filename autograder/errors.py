"""The errors that are meant for people to read."""


class CompactError(Exception):
    """Shown in a notebook as one line: a traceback through the grader would only bury the message."""

    def _render_traceback_(self) -> list[str]:
        return [f"{type(self).__name__}: {self}"]


class UsageError(CompactError):
    """Wrong usage or unreadable input. The command line exits with status 2."""


class CheckFailed(CompactError, AssertionError):
    """A repair or a prediction is wrong."""


class NotAttempted(CheckFailed):
    """The answer cell is still as it was handed out."""
