"""What the lessons' prose says of code that no cell of theirs runs."""

import pytest
import torch
from torch import nn

from autograder import peak_memory
from autograder.measuring.cases import run_case
from tests.masters import LESSONS, edit, lesson_names, master, run_cell


def variant(case_id, *pairs):
    lesson, cell = next((x, c) for x in LESSONS for c in master(x).cells if c.id == f"case-{case_id}")
    name = cell.source.removeprefix("def ").partition("(")[0]
    return run_case(run_cell(edit(cell.source, *pairs), lesson_names(lesson))[name])


def test_an_in_place_change_is_harmless_after_a_constant_factor():
    assert variant("inplace-after-mul", "a * a", "a * 2").failure is None


def test_without_the_version_check_the_gradient_would_be_8():
    assert variant("inplace-after-mul", "a += 1", "a.data += 1").printed == "x.grad: tensor(8.)\n"


def test_grad_frees_as_backward_does():
    assert variant("add-grad-twice", "x + i", "x * 2").step == 1


def test_inputs_made_under_no_grad_have_no_force():
    run = variant("force-inputs-scaled", "inputs = 1 * r", "with torch.no_grad(): inputs = 1 * r")
    assert run.step == 0 and run.failure.place.source.startswith("F_pred")


def test_with_neither_flag_the_force_loop_raises_at_once():
    run = variant("force-recomputed", ", create_graph=True", "")
    assert run.step == 0 and run.failure.place.source == "loss.backward()"


def test_a_late_penalty_meets_the_in_place_error_if_the_weight_has_moved():
    run = variant(
        "late-penalty", "loss.backward()", "loss.backward(); torch.optim.SGD([model.weight]).step()"
    )
    assert run.step == 2 and "inplace" in run.failure.message


def test_backward_with_inputs_leaves_the_trunk_whole():
    pairs = (
        "(gradient,) = grad(",
        "torch.autograd.backward(",
        ", heads[step].weight)",
        ", inputs=[heads[step].weight])",
    )
    assert variant("heads-only", *pairs, "gradient.norm()", "0").failure is None


@pytest.mark.parametrize(("tool", "passes"), [("detach", False), ("no_grad", False), ("freeze", True)])
def test_only_freezing_passes_a_gradient_to_the_input(tool, passes):
    model, x = nn.Linear(2, 1).requires_grad_(tool != "freeze"), torch.ones(2, requires_grad=True)
    with torch.set_grad_enabled(tool != "no_grad"):
        output = model(x)
    assert (output.detach() if tool == "detach" else output).requires_grad == passes


def test_retain_graph_raises_the_threads_peak_and_keeps_it_flat():
    def epochs(retain):
        student, _, optimizer, inputs, labels = lesson_names("03-the-second-model")["classroom"]()
        for _ in range(5):
            loss = (labels - student(inputs)).pow(2).mean()
            optimizer.zero_grad()
            loss.backward(retain_graph=retain)
            yield

    plain, retained = (peak_memory(epochs(retain)).peaks for retain in (False, True))
    assert retained[-1] == retained[-2] > plain[-1]


def test_a_spent_loss_keeps_its_leaves_alive():
    def epochs():
        kept = []
        for _ in range(2):
            kept.append(torch.ones(1000, requires_grad=True).exp().sum())
            kept[-1].backward()
            yield

    leaf, gradient, loss = 4000, 4000, 4
    assert peak_memory(epochs()).held == [leaf + gradient + loss, 2 * (leaf + gradient + loss)]


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def test_lesson_7s_own_meter_sees_only_the_loop_that_grows(device, monkeypatch):
    monkeypatch.setenv("AUTOGRADER_DEVICE", device)
    lesson = "07-memory-across-epochs"
    names = lesson_names(lesson)
    for cell in master(lesson).cells:
        if cell.cell_type == "code" and cell.id.startswith("after-setup") and cell.source.count("def "):
            run_cell(cell.source.partition("\nplot(")[0], names)
    growth = {}
    for loop in ("plain", "retain_graph", "keep_losses", "retain_and_keep"):
        peaks = names["peaks"](names[loop](*names["problem"]()))
        growth[loop] = round((peaks[-1] - peaks[-2]) / 1e6)
    assert growth == {"plain": 0, "retain_graph": 0, "keep_losses": 0, "retain_and_keep": 1}
