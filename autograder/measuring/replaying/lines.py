"""Reports each time one of the user's lines finishes or raises."""

import ast
import linecache
import sys
from collections.abc import Callable
from types import FrameType
from typing import Any

from autograder.measuring.cells import cell_of, file_of
from autograder.measuring.places import is_users

_EXPRESSIONS = ("<lambda>", "<listcomp>", "<dictcomp>", "<setcomp>", "<genexpr>")


class LineWatcher:
    """`finished(frame, line, error)` is called with a statement's first line."""

    def __init__(self, finished: Callable[[FrameType, int, BaseException | None], None]) -> None:
        self._finished = finished
        self._running: dict[FrameType, int] = {}
        self._first_lines: dict[str, dict[int, int]] = {}
        self._is_on = False

    def start(self, current: FrameType | None = None) -> None:
        """Follows the calls that are made from now on, and the rest of `current`."""
        self._before, self._current, self._is_on = sys.gettrace(), current, True
        if current:
            self._current_before, current.f_trace = current.f_trace, self._event
        sys.settrace(self._called)

    def stop(self) -> None:
        if self._is_on:
            self._is_on = False
            sys.settrace(self._before)
            if self._current:
                self._current.f_trace = self._current_before
            self._running.clear()
            self._current = None

    def line_of(self, frame: FrameType) -> int:
        file, line = file_of(frame.f_code), frame.f_lineno or 0
        if file not in self._first_lines:
            self._first_lines[file] = _first_lines(file)
        cell = cell_of(file)
        return self._first_lines[file].get(line, line) + (cell.dropped if cell else 0)

    def _called(self, frame: FrameType, _event: str, _argument: Any) -> Any:
        code = frame.f_code
        # Code with no source, such as a dataclass's methods, was not written by the user.
        is_own = is_users(code.co_filename) and linecache.getlines(file_of(code))
        is_part_of_a_line = self._running and code.co_name in _EXPRESSIONS
        return self._event if is_own and not is_part_of_a_line else None

    def _event(self, frame: FrameType, event: str, argument: Any) -> Any:
        if not self._is_on:
            return None
        running = self._running.get(frame)
        if event == "line":
            line = self._running[frame] = self.line_of(frame)
            if running is not None and running != line:
                self._finished(frame, running, None)
        elif event == "return" and running is not None:
            self._finished(frame, self._running.pop(frame), None)
        elif event == "exception" and not issubclass(argument[0], StopIteration | GeneratorExit):
            self._running.pop(frame, None)
            self._finished(frame, self.line_of(frame), argument[1])
        return self._event if self._is_on else None


def lines_as_typed(file: str) -> list[str]:
    cell = cell_of(file)
    return cell.source.splitlines() if cell else linecache.getlines(file)


def _first_lines(file: str) -> dict[int, int]:
    """For each line of a statement, or of a block's header, the line on which that begins."""
    try:
        tree = ast.parse("".join(linecache.getlines(file)))
    except (SyntaxError, ValueError):  # a cell with IPython's own syntax
        return {}
    first: dict[int, int] = {}
    for node in ast.walk(tree):  # outer statements come first, so inner ones replace them
        if isinstance(node, ast.stmt | ast.ExceptHandler):
            start = min([node.lineno, *(line.lineno for line in getattr(node, "decorator_list", ()))])
            first |= dict.fromkeys(range(start, (node.end_lineno or start) + 1), node.lineno)
        elif isinstance(node, ast.match_case):
            first[node.pattern.lineno] = node.pattern.lineno
    return first
