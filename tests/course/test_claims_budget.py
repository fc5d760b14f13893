"""What lesson 13's prose says of code that no cell of its own runs."""

import random

import pytest
import torch
from torch import nn
from torch.nn.functional import mse_loss
from torch.utils.checkpoint import checkpoint

from autograder.exercises.budget import peak_of
from autograder.exercises.catalogue import EXERCISES
from autograder.questions.base import answer_from_run
from autograder.questions.catalogue import QUESTIONS
from tests.masters import edit, lesson_names, master, run_cell

LESSON = "13-a-memory-budget"


@pytest.fixture(scope="module")
def lesson():
    torch.manual_seed(0)
    return lesson_names(LESSON)


def answer_after(question, *pairs):
    """The question's true answer, once its case has been edited."""
    source = next(cell.source for cell in master(LESSON).cells if cell.id == f"case-{question}")
    names = run_cell(edit(source, *pairs), lesson_names(LESSON))
    return answer_from_run(QUESTIONS[question], names[source.removeprefix("def ").partition("(")[0]])[0]


def test_a_backward_call_for_each_micro_batch_gives_a_quarter_of_the_peak():
    summed = "_, split = held_and_peak(lambda: sum(model(rows).sum() for rows in x.split(500)))"
    one_by_one = "split = peak_memory(model(r).sum().backward() for r in x.split(500)).peaks[-1] / 1e6"
    assert answer_after("summed-micro-batches", summed, one_by_one) == "quarter"


def test_summed_micro_batches_save_as_much_as_the_whole_batch(lesson):
    model, x = lesson["layers"](), torch.randn(2000, 50)
    whole, _ = lesson["held_and_peak"](lambda: model(x).mean())
    split, _ = lesson["held_and_peak"](lambda: sum(model(rows).mean() for rows in x.split(500)))
    assert split == pytest.approx(whole, rel=0.001)


@pytest.mark.parametrize("layer", ["nn.LayerNorm(4)", "nn.BatchNorm1d(4).eval()"])
def test_accumulation_is_exact_where_rows_do_not_affect_each_other(layer):
    assert answer_after("batch-norm-micro-batches", "nn.BatchNorm1d(4)", layer) == "equal"


def test_a_few_checkpoints_lower_the_peak_too():
    whole = "checkpoint(model, x, use_reentrant=False)"
    deeper = ("layers()", "layers(24)")
    several = "torch.utils.checkpoint.checkpoint_sequential(model, 6, x, use_reentrant=False)"
    assert answer_after("one-large-checkpoint", *deeper, whole, several) == "both"


def test_it_is_the_restored_generator_that_keeps_dropout_the_same():
    unrestored = ("use_reentrant=False", "use_reentrant=False, preserve_rng_state=False")
    assert answer_after("dropout-in-a-checkpoint", *unrestored) == "different"


def test_a_checkpoint_runs_twice_and_does_not_restore_pythons_generator():
    drawn = []

    def scale(x):
        drawn.append(random.random())
        return (x * drawn[-1]).sin()

    checkpoint(scale, torch.ones(1, requires_grad=True), use_reentrant=False).backward()
    assert len(set(drawn)) == 2


def test_batch_normalization_in_a_checkpoint_updates_its_averages_twice():
    model, x = nn.Sequential(nn.Linear(4, 4), nn.BatchNorm1d(4)), torch.randn(16, 4)
    checkpoint(model, x, use_reentrant=False).sum().backward()
    once = 0.1 * model[0](x).mean(0)
    assert torch.allclose(model[1].running_mean, 0.9 * once + once, atol=1e-6)


def test_a_time_step_saves_one_state_and_mixes_the_rows(lesson):
    exercise = EXERCISES["long-simulation"](256, 8)
    held, _ = lesson["held_and_peak"](lambda: exercise.losses(0)["fit"])
    assert exercise.steps == 40 and round(held * 1e6 / exercise.start.nbytes) == 40
    halves = torch.cat([exercise.simulator(half) for half in exercise.start.chunk(2)])
    assert mse_loss(halves, exercise.simulator(exercise.start)) > 1e-8


def test_forward_records_nothing_and_only_gradcheck_notices_a_wrong_backward():
    recorded = []

    class Square(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            recorded.append((x * x).grad_fn)
            return x * x

        @staticmethod
        def backward(ctx, incoming):
            return incoming

    x = torch.tensor([3.0], dtype=torch.float64, requires_grad=True)
    Square.apply(x).backward()
    assert recorded == [None] and x.grad == 1
    assert not torch.autograd.gradcheck(Square.apply, x, raise_exception=False)


def test_with_a_graph_the_peak_of_evaluation_grows_with_depth():
    assert answer_after("depth-without-a-graph", "no_grad", "enable_grad") == "larger"


def test_without_a_graph_the_peak_still_grows_with_the_rows(lesson):
    model = torch.no_grad()(lesson["layers"]().forward)
    few, many = torch.randn(100, 50), torch.randn(1000, 50)
    assert peak_of(lambda: model(many)) == 10 * peak_of(lambda: model(few))


def test_the_validation_set_is_15_times_the_training_batch():
    exercise = EXERCISES["large-validation-set"](256, 8)
    rows = len(exercise.validation_inputs)
    assert round(rows, -2) == 800 and rows // len(exercise.inputs) == 15
