"""Runs a few lines on a learner's engine, and keeps them to show with whatever goes wrong."""

from typing import Any, NoReturn, TypeAlias

from autograder.tasks.programs.running import Error, compiled, is_close

Engine: TypeAlias = dict[str, Any]  # the names of the learner's notebook or file

# The lesson's name for each error's message.
ERROR_NAMES = {"freed": "FREED", "changed": "CHANGED", "leaf": "LEAF", "no graph": "NO_GRAPH"}


class Mismatch(Exception):
    """Code that the learner can paste into a cell, what it should do, and what it does."""

    def __init__(self, summary: str, code: str, wanted: str, got: str, authority: str = "wanted") -> None:
        super().__init__(summary)
        self.summary, self.code, self.wanted, self.got, self.authority = summary, code, wanted, got, authority


def raising(error: Error) -> str:
    return (
        f"raises the `{ERROR_NAMES[error.kind]}` error"
        if error.kind in ERROR_NAMES
        else f"raises {error.text}"
    )


def shown(value: object) -> str:
    return f"`{float(f'{value:.7g}') if isinstance(value, float) else repr(value)[:80]}`"


class Trial:
    def __init__(self, engine: Engine, *lines: str) -> None:
        self.names = dict(engine)  # a copy, so that the learner's own variables stay as they are
        self.lines: list[str] = []
        self.run(*lines)

    def run(self, *lines: str) -> None:
        for line in lines:
            if error := self._error_of(line):
                self.fail("A line raises that should not.", "The last line runs.", f"It {raising(error)}.")

    def expect(self, expression: str, wanted: object, rule: str, authority: str = "wanted") -> None:
        claim = f"`{expression}` is {shown(wanted)}."
        try:
            got = eval(compiled(expression, "eval"), self.names)
        except Exception as error:
            self.fail(rule, claim, f"It {raising(Error.of(error))}.", authority)
        if not is_close(wanted, got):
            self.fail(rule, claim, f"It is {shown(got)}.", authority)

    def expect_error(self, line: str, kind: str, rule: str) -> None:
        error = self._error_of(line)
        if error is None or error.kind != kind:
            wanted = f"The last line raises `RuntimeError({ERROR_NAMES[kind]})`."
            self.fail(rule, wanted, f"It {raising(error)}." if error else "It raises nothing.")

    def fail(self, summary: str, wanted: str, got: str, authority: str = "wanted") -> NoReturn:
        raise Mismatch(summary, "\n".join(self.lines), wanted, got, authority)

    def _error_of(self, line: str) -> Error | None:
        self.lines.append(line)
        try:
            exec(compiled(line), self.names)
        except Exception as error:
            return Error.of(error)
        return None
