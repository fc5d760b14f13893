"""The errors that are meant for people to read."""


class Compact(BaseException):
    """Shown in a notebook as one line: a traceback through the grader would only bury the message."""

    def _render_traceback_(self) -> list[str]:
        return [f"{type(self).__name__}: {self}"]


class UsageError(Compact, Exception):
    """Wrong usage or unreadable input. The command line exits with status 2."""


class Unsupported(UsageError):
    """This PyTorch or this Python lacks something that one feature needs."""


class Interrupted(Compact, KeyboardInterrupt):
    """The learner stopped their own code."""


class CheckFailed(Compact, AssertionError):
    """A repair or a prediction is wrong."""


class NotAttempted(CheckFailed):
    """The answer cell is still as it was handed out."""
