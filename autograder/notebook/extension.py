"""`%load_ext autograder`: the magic `%%explain`, and an explanation under each autograd error's traceback."""

import ast
import re
import sys
from contextlib import ExitStack
from typing import Any

from autograder.console import say
from autograder.errors import Unsupported, UsageError
from autograder.explaining.deferring import DeferredWatch
from autograder.explaining.nesting import reports_of_blocks
from autograder.measuring.cells import register, running_cell

_OPTIONS = re.compile(r"(?:\s*(?:--steps[ =]\s*(?P<steps>[1-9]\d*)|(?P<strict>--strict))(?!\S))*\s*(?:#.*)?")


class Extension:
    """Keeps a light watch on each cell, and none between cells.

    A cell may run others, as `%%capture` and `%run` do. They share the outermost cell's watch.
    """

    def __init__(self, shell: Any) -> None:
        self._shell = shell
        self._events = {"pre_run_cell": self._before_cell, "post_run_cell": self._after_cell}
        self._cell: Any = None  # IPython's record of the cell that is being watched
        self._inner_error: BaseException | None = None
        self._watch = DeferredWatch(errors_only=True)  # one for all cells, so that it knows their graphs
        self._cleanup = ExitStack()
        self._shells_own_show = shell.showtraceback

    def load(self) -> None:
        self._shell.register_magic_function(self.explain, "cell")
        if getattr(self._shell, "is_watched", False):
            self._events = {}
            return
        self._shell.showtraceback = self._show_traceback
        for name, callback in self._events.items():
            self._shell.events.register(name, callback)
        loading = self._shell.displayhook.exec_result  # the rest of this very cell counts too
        if loading and not loading.info.silent:
            self._before_cell(loading.info)

    def unload(self) -> None:
        self._shell.magics_manager.magics["cell"].pop("explain", None)
        if self._shell.showtraceback == self._show_traceback:
            self._shell.showtraceback = self._shells_own_show
        self._stop_listening()
        self._finish(None)

    def explain(self, line: str, cell: str) -> object:
        """Runs the cell, and names the cause of its autograd faults: %%explain [--steps N] [--strict]"""
        from autograder.notebook.explaining import Explanation

        options = _OPTIONS.fullmatch(line)
        if not options:
            raise UsageError(
                f"%%explain takes `--steps N`, with N of 1 or more, and `--strict`: not `{line}`"
            )
        file = register(running_cell(ending_with=cell) or f"%%explain {line}\n{cell}")
        source = self._shell.transform_cell(cell)
        if self._shell.should_run_async(cell, transformed_cell=source):
            raise UsageError(
                "%%explain cannot run a cell that uses `await`. Put the code under `with explain():` instead."
            )
        statements = ast.parse(source, file).body
        last = statements.pop().value if statements and isinstance(statements[-1], ast.Expr) else None
        body = compile(ast.Module(statements, []), file, "exec")
        result = compile(ast.Expression(last) if last else "None", file, "eval")
        with Explanation(int(options["steps"] or 0) or None, bool(options["strict"]), file):
            exec(body, self._shell.user_global_ns, self._shell.user_ns)
            value = eval(result, self._shell.user_global_ns, self._shell.user_ns)
            return None if cell.rstrip().endswith(";") else value
        return None

    def _show_traceback(self, *args: Any, **kwargs: Any) -> Any:
        """Leaves out the watch's frames, which would stand between the user's line and the message."""
        error = sys.exception()
        if error is None or "torch" not in sys.modules:
            return self._shells_own_show(*args, **kwargs)
        from autograder.measuring.tracebacks import users_traceback

        whole, error.__traceback__ = error.__traceback__, users_traceback(error)
        try:
            return self._shells_own_show(*args, **kwargs)
        finally:
            error.__traceback__ = whole

    def _before_cell(self, info: Any) -> None:
        if self._cell is None:
            self._watch.start()
            self._cell, self._blocks = info, self._cleanup.enter_context(reports_of_blocks())

    def _after_cell(self, result: Any) -> None:
        error = result.error_in_exec if result else None
        if not result or result.info is self._cell:
            self._finish(self._inner_error if error is None else error)
        elif self._cell is not None and error is not None:
            self._inner_error = error

    def _finish(self, error: BaseException | None) -> None:
        if self._cell is None:
            return
        self._cell = self._inner_error = None
        self._cleanup.close()
        if self._watch.cancel():
            return
        try:
            report = self._watch.stop(error)
        except Unsupported as refusal:
            self._stop_listening()
            say(f"Autograd errors will not be explained: {refusal}")
            return
        if report.is_autograd_error and all(block.error != report.error for block in self._blocks):
            from autograder.explaining.ignoring import apply_comments
            from autograder.showing.outcome import show_outcome

            show_outcome(apply_comments(report))

    def _stop_listening(self) -> None:
        while self._events:
            self._shell.events.unregister(*self._events.popitem())


_loaded: dict[int, Extension] = {}  # by shell


def load(shell: Any) -> None:
    unload(shell)
    _loaded[id(shell)] = Extension(shell)
    _loaded[id(shell)].load()


def unload(shell: Any) -> None:
    if extension := _loaded.pop(id(shell), None):
        extension.unload()
