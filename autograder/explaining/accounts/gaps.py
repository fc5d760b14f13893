"""What a watch could not see. Each gap says what to do about it."""

from collections.abc import Callable
from types import FrameType
from typing import Any

from torch.compiler import is_compiling

from autograder.internals.compiling import hidden_from_compiler
from autograder.internals.operations import unobserved
from autograder.measuring.places import is_users

COMPILED = (
    "Compiled code was seen only from outside, so a cut or an in-place change inside it goes unnoticed. "
    "To look inside, run with `TORCHDYNAMO_DISABLE=1` set."
)
SCRIPTED = (
    "TorchScript code was seen only from outside, so a cut or an in-place change inside it goes unnoticed. "
    "To look inside, run the module without scripting or tracing it."
)
REPLAYED = (
    "A CUDA graph was replayed. That runs no Python, so what it does to values and gradients goes unchecked. "
    "To check them, run the same steps without capturing them."
)
CHILD_PROCESS = (
    "The program started a child process, which was not watched. If it trains there, put "
    "`with explain():` inside the function that the child runs."
)
OTHER_THREAD = (
    "Backward ran on another thread, which was not watched. Put `with explain():` inside the function that "
    "the thread runs."
)
SEARCH_CUT_SHORT = (
    "The program holds too many objects to search them all, so a finding may lack a variable's name, and "
    "graphs that pile up between two backward calls may go unreported. Try it with less data."
)
NO_BACKWARD = (
    "No backward call ran, so no gradient was checked. If the program should train, see that it gets as far "
    "as `backward()`."
)
CUT_SHORT = "The run was cut short, so this covers only the part that ran."
BEFORE_SECOND_UPDATE = (
    "Most faults show only from the second update on, and it did not get there: let it run for longer."
)
UNEXPLAINED = "That error is not explained here, and what would have run after it was not checked."
LET_GO = "The watch had let go by then, to spare a long run. Run the code under `explain` to learn more."


class Gaps:
    def __init__(self) -> None:
        self.found: dict[str, str] = {}

    def add(self, gap: str) -> None:
        self.found[gap] = gap

    def guarded(self, hook: Callable[..., Any]) -> Callable[..., Any]:
        """The hook, made safe to run inside the user's program. It gives None if it cannot run."""

        def guarded(*args: Any) -> Any:
            if is_compiling():
                return None
            try:
                with unobserved():
                    return hook(*args)
            except Exception as error:
                self.own_error(error)
                return None

        return hidden_from_compiler(guarded)

    def own_error(self, error: Exception) -> None:
        """A fault in the watch must not break the user's run, and must not be hidden either."""
        name, text = type(error).__name__, str(error).partition("\n")[0]
        self.found.setdefault(name, f"Part of the run could not be followed ({name}: {text}).")

    def process_started(self, process: Any, caller: FrameType) -> None:
        command = str(getattr(process, "args", "python"))  # a multiprocessing child has none
        if any(word in command for word in ("python", "torchrun", ".py")) and not _is_pytorchs_helper(caller):
            self.add(CHILD_PROCESS)


def _is_pytorchs_helper(frame: FrameType | None) -> bool:
    """Data loaders and the compiler have workers of their own, which do not train."""
    while frame and not is_users(frame.f_code.co_filename):
        if frame.f_globals.get("__name__", "").startswith(
            ("torch.utils.", "torch._inductor", "torch._dynamo")
        ):
            return True
        frame = frame.f_back
    return False
