"""What lesson 14's prose and replies say of code that no cell runs."""

import gc
import weakref
from itertools import pairwise

import pytest
import torch
from torch import nn
from torch.distributions import Normal
from torch.utils.checkpoint import checkpoint

from autograder import peak_memory
from autograder.course.lessons import find_lesson
from autograder.exercises.catalogue import EXERCISES
from autograder.measuring.isolation import isolated
from autograder.questions.base import answer_from_run
from autograder.questions.catalogue import QUESTIONS
from tests.masters import edit, lesson_names, master, run_cell

LESSON = "14-no-error-still-wrong"
SAVED = ("ctx.y = y", "ctx.save_for_backward(y)", "* ctx.y", "* ctx.saved_tensors[0]")


def variant(case_id, *pairs, exp=()):
    """The right word and the run, for a case with these edits, and with `exp`'s edits to the class `Exp`."""
    case = next(case for case in find_lesson(LESSON).cases if case.id == case_id)
    names = lesson_names(LESSON)
    run_cell(edit(next(cell.source for cell in master(LESSON).cells if cell.id == "setup-exp"), *exp), names)
    return answer_from_run(
        QUESTIONS[case.question], run_cell(edit(case.source, *pairs), names)[case.function]
    )


AUTOCAST = 'with torch.autocast("cpu", dtype=torch.bfloat16):'
OTHER_ANSWERS = [
    ("autocast-whole-loop", (AUTOCAST, "if True:", "prediction = ", f"{AUTOCAST} prediction = "), "both"),
    ("autocast-whole-loop", ("bfloat16", "bfloat16, cache_enabled=False"), "both"),
    ("autocast-whole-loop", ("prediction = ", f"{AUTOCAST} prediction = "), "weight"),
    ("fused-kept-graph", ("fused=True", "fused=False"), "error"),
    ("fused-kept-graph", ("SGD", "Adam"), "mixed"),
    ("fused-kept-graph", ("SGD", "AdamW"), "mixed"),
    ("fused-kept-graph", ("loss.backward()", "(w * w * w).backward()"), "new"),
    ("detached-before-step", ("weight.detach()", "weight.detach().clone()"), "neither"),
    ("detached-before-step", ("model.weight.detach()", 'model.state_dict()["weight"]'), "weight"),
    ("frozen-then-checkpoint", ("use_reentrant=True", "use_reentrant=False"), "both"),
    ("frozen-then-checkpoint", ("head(hidden)", "hidden"), "error"),
    ("sample-then-fit", (".sample", ".rsample"), "both"),
    ("sample-then-fit", ("(fit + penalty)", "fit"), "error"),
    ("sample-then-log-prob", (".sample", ".rsample"), "zero"),
    ("sample-then-log-prob", ("(actions - 3).pow(2)", "torch.ones_like(actions)"), "zero"),
    ("inference-target", ("inference_mode", "no_grad"), "success"),
    ("inference-target", ("target.detach()", "target.clone()"), "success"),
    ("inference-target", ("mse_loss(student(x), target)", "0"), "success"),
    ("ctx-then-in-place", ("Exp.apply", "torch.exp"), "error"),
    ("ctx-then-in-place", ("y += 1", "y = y + 1"), "one"),
    ("hook-keeps-spread", ("output.std()", "output.detach()"), "activation"),
    ("hook-keeps-spread", ("output.std()", "output.detach().std()"), "number"),
    ("hook-keeps-spread", ("output.std()", "output.std().item()"), "nothing"),
]


@pytest.mark.parametrize(("case", "edits", "word"), OTHER_ANSWERS)
def test_an_edit_of_a_case_gives_the_answer_that_the_lesson_says(case, edits, word):
    assert variant(case, *edits)[0] == word


@pytest.mark.parametrize(
    ("case", "evidence"),
    [
        ("autocast-whole-loop", "[1.0, 0.5, 0.0]\nprediction: [1.0, 1.0, 1.0]"),
        ("fused-kept-graph", "w: -1.0   w.grad: 6.0"),
        ("sample-then-fit", "rounded: 2\n"),
        ("sample-then-log-prob", "rounded: -4\n"),
        ("ctx-then-in-place", "x.grad: 2.0"),
    ],
)
def test_a_case_prints_the_numbers_that_the_lesson_quotes(case, evidence):
    assert evidence in variant(case)[1].printed


def test_the_stale_gradient_takes_the_weight_past_zero():
    assert "0.0, -0.5]" in variant("autocast-whole-loop", "range(3)", "range(4)")[1].printed


def test_the_prose_offers_each_question_as_it_is_marked():
    cells = master(LESSON).cells
    above = {cell.id: before.source for before, cell in pairwise(cells)}
    for case in find_lesson(LESSON).cases:
        question = QUESTIONS[case.question]
        choices = "\n".join(f'- `"{word}"`: {choice.text}' for word, choice in question.choices.items())
        assert above[f"case-{case.id}"].endswith(f"**{question.prompt}**\n\n{choices}")


def test_a_saved_output_is_checked_and_backward_frees_it():
    assert variant("ctx-then-in-place", exp=SAVED)[1].failure.is_about_graphs
    assert variant("ctx-lifetime", exp=SAVED)[0] == "backward"


def test_outputs_on_ctx_pile_up_between_collections_and_the_meter_does_not_show_it():
    exp, x, memories = lesson_names(LESSON)["Exp"], torch.zeros(1000, requires_grad=True), []

    def steps(count):
        for _ in range(count):
            y = exp.apply(x)
            memories.append(weakref.ref(y.untyped_storage()))
            y.sum().backward()
            yield sum(memory() is not None for memory in memories)

    assert gc.isenabled() and max(steps(40)) > 10
    assert len(set(peak_memory(steps(4), device="cpu").held)) == 1


def test_a_fused_step_leaves_the_version_counter_alone():
    w = nn.Parameter(torch.ones(1))
    w.grad = torch.ones(1)
    torch.optim.SGD([w], lr=1, fused=True).step()
    assert w.item() == 0 and w._version == 0


def test_inference_mode_keeps_no_version_counter():
    with torch.inference_mode():
        tensor = torch.ones(1)
    with pytest.raises(RuntimeError, match="do not track version"):
        _ = tensor._version


def test_the_reentrant_checkpoint_warns_and_the_optimizer_skips_the_layer():
    adapter, head = nn.Linear(2, 2), nn.Linear(2, 1)
    start = adapter.weight.detach().clone()
    with pytest.warns(UserWarning, match="None of the inputs have requires_grad=True"):
        head(checkpoint(adapter, torch.ones(1, 2), use_reentrant=True)).backward()
    torch.optim.AdamW([*adapter.parameters(), *head.parameters()]).step()
    assert torch.equal(adapter.weight, start)


def test_rsample_is_the_mean_plus_the_spread_times_noise():
    with torch.random.fork_rng(devices=[]):
        draws = Normal(2.0, 3.0).rsample([5])
    with torch.random.fork_rng(devices=[]):
        assert torch.allclose(draws, 2 + 3 * torch.randn(5))


def test_ctx_is_the_node():
    output = lesson_names(LESSON)["Exp"].apply(torch.zeros(1, requires_grad=True))
    assert output.grad_fn.y is output


@pytest.mark.parametrize(("seed", "size", "epochs"), [(0, 256, 20), (58, 317, 23), (11, 101, 9), (5, 256, 8)])
def test_the_best_epoch_of_the_fine_tuning_is_neither_the_first_nor_the_last(seed, size, epochs):
    with isolated(seed, torch.float64, torch.device("cpu")):
        exercise, errors = EXERCISES["stay-near-the-start"](size, epochs), []
        for step in range(epochs):
            exercise.optimizer.zero_grad()
            sum(exercise.losses(step).values()).backward()
            exercise.optimizer.step()
            errors.append((exercise.model(exercise.held_out) - exercise.held_out_targets).norm().item())
    assert min(errors) < min(errors[0], errors[-1])
