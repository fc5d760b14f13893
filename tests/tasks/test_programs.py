"""The generator, runner and shrinker of small programs."""

from collections import Counter
from itertools import islice

import pytest
import torch

from autograder.tasks.programs.generating import generate
from autograder.tasks.programs.program import INPUTS, OPERATIONS, Line, source_of
from autograder.tasks.programs.running import ERROR_WORDS, Variable, run_on_pytorch
from autograder.tasks.programs.shrinking import shrink

LEAF = Line("leaf", (3.0,), "a")


def programs(seed=0, count=200, **options):
    return list(islice(generate(seed, **options), count))


def error_of(program):
    outcome = run_on_pytorch(program)
    return outcome.error.kind if outcome and outcome.error else None


def test_a_seed_decides_the_programs():
    assert programs(1, 20) == programs(1, 20) != programs(2, 20)


def test_programs_differ_and_cover_every_operation_and_outcome():
    made = programs()
    assert len(set(made)) == len(made) and max(map(len, made)) == 12
    assert {line.operation for program in made for line in program} == {*INPUTS, *OPERATIONS}
    outcomes = Counter(map(error_of, made))
    assert outcomes.keys() == {None, *ERROR_WORDS} and min(outcomes["freed"], outcomes["changed"]) >= 10


def test_the_printed_code_does_what_the_outcome_says():
    for program in programs(count=60):
        names, outcome = {"torch": torch}, run_on_pytorch(program)
        exec(source_of(program[: outcome.lines_done]), names)
        if outcome.error:
            assert outcome.lines_done == len(program) - 1
            with pytest.raises(RuntimeError, match=ERROR_WORDS[outcome.error.kind]):
                exec(program[-1].code(), names)
        for name, variable in outcome.variables.items():
            assert names[name].item() == pytest.approx(variable.value, rel=1e-4)


def test_an_outcome_computed_by_hand():
    program = (LEAF, Line("*", ("a", "a"), "b"), Line("retain", ("b",)), Line("backward", ("b",)))
    assert run_on_pytorch(program).variables == {"a": Variable(3, True, 12), "b": Variable(9, True, None)}


def test_a_program_with_no_single_right_outcome_has_none():
    freed = (LEAF, Line("*", ("a", 2.0), "b"), Line("backward", ("b",)), Line("exp", ("b",), "c"))
    assert error_of((*freed, Line("backward", ("c",)))) == "freed"
    assert run_on_pytorch((*freed, Line("+=", ("c", 1.0)), Line("backward", ("c",)))) is None
    assert run_on_pytorch((LEAF, Line("exp", ("a",), "b"), Line("exp", ("b",), "c"))) is None


@pytest.mark.parametrize("operations", [["+="], ["backward"], ["exp"]])
def test_the_generator_ends_when_it_has_few_choices(operations):
    made = programs(count=5, operations=operations, longest=4)
    assert {line.operation for program in made for line in program} <= {*INPUTS, *operations} and made


def test_shrinking_keeps_the_error_and_drops_the_rest():
    program = max((program for program in programs() if error_of(program) == "freed"), key=len)
    small = shrink(program, lambda candidate: error_of(candidate) == "freed")
    assert len(program) > 8 and error_of(small) == "freed"
    assert source_of(small).splitlines()[::2] == ["a = torch.tensor(2.0, requires_grad=True)", "b.backward()"]
    assert len(small) == 4
