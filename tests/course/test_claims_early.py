"""What the prose and the questions of lessons 1 to 5 say, where no cell of theirs shows it."""

import pytest
import torch
from torch import nn
from torch.autograd import grad
from torch.nn.functional import mse_loss

from autograder import peak_memory
from autograder.internals.nodes import saved_slots
from autograder.measuring.cases import run_case
from autograder.questions.base import answer_from_run
from autograder.questions.catalogue import QUESTIONS
from tests.masters import LESSONS, edit, lesson_names, master, run_cell

FREED = "a second time"


def edited_case(case_id, *pairs):
    lesson, cell = next((x, c) for x in LESSONS for c in master(x).cells if c.id == f"case-{case_id}")
    name = cell.source.removeprefix("def ").partition("(")[0]
    return run_cell(edit(cell.source, *pairs), lesson_names(lesson))[name]


def leaf(value):
    return torch.tensor(value, requires_grad=True)


def saved_by(result):
    return [slot.tensor for slot in saved_slots(result.grad_fn)]


def test_sgd_subtracts_the_gradient_times_the_rate_and_zero_grad_leaves_none():
    w = leaf(2.0)
    optimizer = torch.optim.SGD([w], lr=0.01)
    ((w * 3) ** 2).backward()
    memory = w.data_ptr()
    optimizer.step()
    optimizer.zero_grad()
    assert w.item() == pytest.approx(2 - 0.01 * 36) and w.data_ptr() == memory and w.grad is None


@pytest.mark.parametrize("input_needs_grad", [False, True])
def test_a_layer_saves_a_reference_to_its_weight_only_for_its_inputs_gradient(input_needs_grad):
    layer = nn.Linear(3, 3)
    output = layer(torch.ones(4, 3, requires_grad=input_needs_grad))
    assert (layer.weight.data_ptr() in [t.data_ptr() for t in saved_by(output)]) == input_needs_grad


@pytest.mark.parametrize("operation", [torch.exp, torch.relu, torch.tanh])
def test_some_nodes_save_their_result(operation):
    result = operation(leaf(3.0))
    assert [tensor.data_ptr() for tensor in saved_by(result)] == [result.data_ptr()]


def test_a_division_saves_its_divisor_even_when_it_is_1():
    assert 1 in [tensor.item() for tensor in saved_by(leaf(10.0) / 1)]


def test_a_leaf_that_requires_grad_cannot_be_changed_in_place():
    x = leaf(3.0)
    with pytest.raises(RuntimeError, match="leaf Variable"):
        x += 1


def test_adding_to_a_slice_makes_a_node_that_is_walked_only_once():
    y = leaf([1.0, 2.0, 3.0]).clone()
    y[:2] += 1
    assert type(y.grad_fn).__name__ == "CopySlices"
    y.sum().backward()
    with pytest.raises(RuntimeError, match=FREED):
        y.sum().backward()


def test_a_detached_results_graph_is_deleted_at_once():
    def epochs(x):
        result = x.exp().sum().detach()
        yield result

    assert peak_memory(epochs(torch.ones(1000, requires_grad=True)), device="cpu").held == [4]


def test_clearing_the_teachers_gradient_stops_the_growth_under_create_graph():
    case = edited_case(
        "teacher-create-graph", "optimizer.zero_grad()", "optimizer.zero_grad(); teacher.zero_grad()"
    )
    assert "epoch: 0 bytes" in run_case(case).printed


def test_with_a_fused_optimizer_the_two_layer_case_runs_to_the_end():
    fused = "optimizer = torch.optim.Adam(model.parameters(), lr=0.01, fused=True)\n    features ="
    assert "step 9 is done" in run_case(edited_case("features-retain-deep", "features =", fused)).printed


def test_after_a_fused_step_a_kept_graph_gives_the_gradient_of_neither_the_old_nor_the_new_weights():
    first, second = leaf(2.0), leaf(3.0)
    optimizer = torch.optim.Adam([first, second], lr=0.5, fused=True)

    def gradients(features):
        return torch.stack(grad(features, [first, second], retain_graph=True))

    kept = second * (first * 5)
    old = gradients(kept)
    kept.backward(retain_graph=True)
    optimizer.step()
    assert not torch.allclose(gradients(kept), old)
    assert not torch.allclose(gradients(kept), gradients(second * (first * 5)))


def test_grad_returns_a_tensor_with_no_graph():
    r = leaf(3.0)
    (slope,) = grad(r**2, r)
    assert isinstance(slope, torch.Tensor) and slope.grad_fn is None


def test_a_derivatives_graph_can_lead_into_the_graph_that_it_came_from():
    energy = (r := leaf(3.0)).exp()
    (slope,) = grad(energy, r, create_graph=True)
    energy.backward()
    with pytest.raises(RuntimeError, match=FREED):
        slope.backward()


def test_retaining_the_force_loop_gives_the_same_gradients_and_flat_memory_with_a_higher_peak():
    def epochs(model, r, energy, force, retain):
        shared = 1 * r
        for _ in range(5):
            predicted = model(shared if retain else 1 * r)
            (slope,) = grad(predicted.sum(), r, create_graph=True)
            loss = mse_loss(predicted, energy.data) + mse_loss(-slope, force)
            model.zero_grad()
            loss.backward(retain_graph=retain)
            yield

    problem = lesson_names("05-energy-and-force")["problem"]()
    memory, gradient = {}, {}
    for retain in (False, True):
        memory[retain] = peak_memory(epochs(*problem, retain), device="cpu")
        gradient[retain] = problem[0][0].weight.grad
    assert torch.allclose(gradient[True], gradient[False])
    assert memory[True].held[-1] == memory[True].held[-2]
    assert memory[True].peaks[-1] > memory[False].peaks[-1]


@pytest.mark.parametrize(
    ("question", "case", "old", "new", "answer"),
    [
        ("classifier-gradient", "logistic-fresh-graph", "loss =", "model.zero_grad(); loss =", "same"),
        (
            "second-layer-weight",
            "weights-survive-backward",
            "backward()",
            "backward(); optimizer.step()",
            "updated",
        ),
        ("five-additions", "add-twice", "range(2)", "range(1)", "1"),
        ("node-of-times-two", "mul-twice", "x * 2", "x * x", "both"),
        ("dot-grad-and-autograd-grad", "add-grad-twice", "torch.autograd.grad(w, x)", "w.backward()", "2"),
        ("square-then-change", "inplace-after-mul", "a += 1", "a.data += 1", "8"),
        ("teachers-gradient", "teacher-in-loop", "optimizer.zero_grad()", "teacher.zero_grad()", "steady"),
        (
            "teacher-after-backward",
            "teacher-before-loop",
            "optimizer.step()",
            "teacher[1].bias.data += 1",
            "trained",
        ),
        ("teacher-memory-retain", "teacher-retain-graph", "retain_graph", "create_graph", "grows"),
        ("gradients-after-freezing", "teacher-frozen", "teacher.requires", "student.requires", "teacher"),
        ("teachers-later-task", "teacher-frozen-then-trained", "(False)", "(True)", "none"),
        (
            "features-after-training",
            "features-retain-true",
            "value(features)",
            "value(features.data)",
            "neither moves",
        ),
        ("two-layer-encoder", "features-retain-deep", "retain_graph=True", "", "freed"),
        (
            "learning-under-no-grad",
            "features-no-grad",
            "value(features)",
            "value(model.encode(observations))",
            "both",
        ),
        ("two-walks-an-epoch", "force-inputs-scaled", "E.data", "E", "backward"),
        ("inputs-under-retain-graph", "force-retain-graph", "1 * r", "2 * r", "stale"),
    ],
)
def test_a_questions_answer_follows_the_code_of_its_case(question, case, old, new, answer):
    assert answer_from_run(QUESTIONS[question], edited_case(case, old, new))[0] == answer
