"""Finds a short program on which a learner's engine and PyTorch disagree."""

from collections.abc import Callable, Collection
from dataclasses import asdict
from itertools import islice
from typing import Any

from autograder.tasks.engine.trial import Engine, Mismatch, raising, shown
from autograder.tasks.programs.generating import generate
from autograder.tasks.programs.program import Program, source_of
from autograder.tasks.programs.running import Outcome, Variable, is_close, run_on_pytorch, run_program
from autograder.tasks.programs.shrinking import complexity, shrink

_SHRUNK = 8  # how many failing programs are shrunk: one alone may get stuck above the shortest


def compare_programs(engine: Engine, seed: int, count: int, operations: Collection[str]) -> str:
    programs = list(islice(generate(seed, operations), count))
    failing = [program for program in programs if _disagreement(engine, program)]
    if not failing:
        return f"Your engine and PyTorch agree on all {len(programs)} programs."
    program = shortest(failing, lambda candidate: _disagreement(engine, candidate))
    summary = f"Your engine and PyTorch disagree on {len(failing)} of {len(programs)} programs."
    outcomes = _disagreement(engine, program)
    if outcomes is None:
        outcomes = "It does the same at every run.", "It does not: something is left over from earlier runs."
    code = source_of(program, "Tensor")
    raise Mismatch(f"{summary} This is the shortest example found.", code, *outcomes, "PyTorch")


def shortest(failing: list[Program], fails: Callable[[Program], object]) -> Program:
    return min(
        (shrink(program, fails) for program in sorted(failing, key=complexity)[:_SHRUNK]), key=complexity
    )


def _disagreement(engine: Engine, program: Program) -> tuple[str, str] | None:
    """What PyTorch does and what the engine does, if they differ."""
    real = run_on_pytorch(program)
    if real is None:
        return None
    own = run_program(program, engine["Tensor"], _read)
    if _ending(real) != _ending(own):
        return _ending_text(real, program), _ending_text(own, program)
    for name, variable in real.variables.items():
        for field, wanted in asdict(variable).items():
            if not is_close(wanted, got := getattr(own.variables[name], field)):
                return f"At the end, `{name}.{field}` is {shown(wanted)}.", f"It is {shown(got)}."
    return None


def _read(tensor: Any) -> Variable:
    # An operation may have returned no tensor, but None or a number, which then stands for every field.
    fields: list[Any] = [getattr(tensor, field, tensor) for field in ("value", "requires_grad", "grad")]
    return Variable(*fields)


def _ending(outcome: Outcome) -> tuple[int, str | None]:
    return outcome.lines_done, outcome.error.kind if outcome.error else None


def _ending_text(outcome: Outcome, program: Program) -> str:
    if outcome.error:
        is_last = outcome.lines_done == len(program) - 1
        return f"{'The last line' if is_last else f'Line {outcome.lines_done + 1}'} {raising(outcome.error)}."
    grads = [
        f"`{name}.grad` is {shown(v.grad)}" for name, v in outcome.variables.items() if v.grad is not None
    ]
    return ", and ".join(["Nothing raises", *grads]) + "."
