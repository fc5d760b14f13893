"""One step of the engine: a function that works together with those of the earlier steps."""

import inspect
from collections.abc import Iterator
from typing import Any, ClassVar

from autograder.exercises.base import Check
from autograder.measuring.failure import Failure
from autograder.tasks.base import Task
from autograder.tasks.engine.trial import Engine, Mismatch

_RESUME = "Run > Run All Above Selected Cell runs everything above this check."


class Step(Task):
    """The rest of the engine is looked up beside the answer, at each check.

    So a learner who corrects an earlier step runs only that step's cell again.
    """

    number: ClassVar[int]
    needs: ClassVar[tuple[type["Step"], ...]] = ()  # the earlier steps that its check runs, in order

    def examine(self, engine: Engine, seed: int) -> str:
        """Says what holds, or raises a Mismatch."""
        raise NotImplementedError

    def checks(self, answer: Any, seed: int) -> Iterator[Check]:
        engine: Engine = getattr(inspect.unwrap(answer), "__globals__", {})
        if "Tensor" not in engine:
            advice = (
                f"`{self.name}` must be a function, in the same notebook or file as the lesson's `Tensor`."
            )
            yield Check("engine", False, f"{advice} {_RESUME}")
        elif missing := [step for step in self.needs if not callable(engine.get(step.name))]:
            names = ", ".join(f"`{step.name}` (step {step.number})" for step in missing)
            yield Check(
                "engine",
                False,
                f"This step needs {names}, from cells that have not run. Run them first. {_RESUME}",
            )
        else:
            before = engine.get(self.name, answer)
            engine[self.name] = answer  # the methods of `Tensor` find it by this name
            try:
                yield from self._report(engine, seed)
            finally:
                engine[self.name] = before

    def _report(self, engine: Engine, seed: int) -> list[Check]:
        try:
            return [Check(self.name, True, self.examine(engine, seed))]
        except Mismatch as mismatch:
            failed = Check(self.name, False, mismatch.summary)
            details = {
                "code": f"`{mismatch.code}`",
                mismatch.authority: mismatch.wanted,
                "your engine": mismatch.got,
            }
        except Exception as error:  # what the engine made is too far from the lesson's description to be read
            failed = Check(self.name, False, f"Its result cannot be read: `{Failure.of(error)}`.")
            details = {}
        details["where to look"] = self._where_to_look(engine, seed)
        return [failed, *(Check(name, False, text, judged=False) for name, text in details.items())]

    def _where_to_look(self, engine: Engine, seed: int) -> str:
        for step in self.needs:
            try:
                step().examine(engine, seed)
            except Exception:
                return (
                    f"Step {step.number} (`{step.name}`) does not pass its own check, and this step uses it. "
                    "Correct that step first and run its cell. Then run this check again."
                )
        passing = " The earlier steps that it uses pass their checks." if self.needs else ""
        return f"Start with `{self.name}`.{passing}"
