"""What the prose and the replies of lessons 6 to 11 say, and no cell of theirs shows."""

import gc
from base64 import b64decode
from io import BytesIO

import nbformat
import pytest
import torch
from matplotlib.image import imread
from torch import nn
from torch.nn.functional import mse_loss

from autograder import peak_memory
from autograder.measuring.cases import run_case
from autograder.measuring.graph import read_graph
from autograder.questions.evidence import printed_growth
from tests.course.test_claims import variant
from tests.masters import edit, lesson_names, master, notebook_path, run_cell

RELEASE = tuple(map(int, torch.__version__.split(".")[:2]))
KEEP_NO_GRAPH = "outputs.append(model(x))", "with torch.no_grad(): outputs.append(model(x))"


def growth(keep):
    """The bytes that each epoch adds, when `keep` picks what to store from a 1000 x 250 output."""

    def epochs():
        kept, weight = [], torch.ones(1000, 250, requires_grad=True)
        for _ in range(3):
            kept.append(keep(2 * weight))
            yield

    *_, before, last = peak_memory(epochs(), device="cpu").held
    return last - before


def error_of(output):
    return mse_loss(output, torch.zeros_like(output))


def saved_shapes(tensor):
    return [saved.shape for node in read_graph({"result": tensor}, {}).nodes for saved in node.saved]


def test_the_sign_of_the_first_rate_makes_no_difference_to_the_error():
    lesson = "06-state-in-the-constructor"
    model = next(cell.source for cell in master(lesson).cells if cell.id == "setup-model")
    names = run_cell(edit(model, "[infections,", "[-infections,"), lesson_names(lesson))
    run = run_case(names["case_6_3"])
    assert run.step == 1 and "a second time" in run.failure.message


def test_moving_the_whole_module_keeps_its_parameters():
    model = nn.Linear(1, 1).to(torch.float64)
    assert model.weight.is_leaf and any(model.weight is parameter for parameter in model.parameters())


def test_a_parameter_made_of_a_parameter_is_a_new_leaf():
    old = nn.Parameter(torch.ones(()))
    new = nn.Parameter(old)
    new.exp().backward()
    assert new.is_leaf and new.grad is not None and old.grad is None


def test_under_no_grad_only_the_outputs_stay():
    assert printed_growth(variant("eval-outputs-kept", *KEEP_NO_GRAPH)) == 4000


@pytest.mark.skipif(RELEASE in [(2, 14), (2, 15)], reason="the lesson says nothing of these releases")
def test_a_detached_mse_loss_holds_every_squared_error_on_older_releases():
    assert growth(lambda output: error_of(output).detach()) == (1_000_000 if RELEASE <= (2, 13) else 4)


def test_a_number_or_a_detached_copy_holds_only_itself():
    assert growth(lambda output: error_of(output).item()) == 0
    assert growth(lambda output: error_of(output).detach().clone()) == 4


def test_a_slice_of_a_detached_output_holds_all_of_it():
    assert growth(lambda output: output.detach()[0]) == 1_000_000
    assert growth(lambda output: output.detach()[0].clone()) == 1000


def test_the_garbage_collector_does_not_delete_the_cycle():
    gc.freeze()  # so that it looks only at the case's own objects, which is quick
    try:
        assert printed_growth(variant("gradient-ring", "yield", "import gc; gc.collect(); yield")) > 0
    finally:
        gc.unfreeze()


@pytest.mark.parametrize(
    "change",
    [
        ("yield", "x.grad = None; yield"),
        ("(x * x).sum().backward(", "slope = torch.autograd.grad((x * x).sum(), x, "),
    ],
)
def test_without_the_cycle_memory_is_flat(change):
    assert printed_growth(variant("gradient-ring", *change)) == 0


def test_a_layer_saves_its_weight_only_if_its_input_needs_a_gradient():
    layer = nn.Linear(2, 5)
    assert saved_shapes(layer(torch.ones(3, 2))) == [(3, 2)]
    assert (2, 5) in saved_shapes(layer(torch.ones(3, 2, requires_grad=True)))


@pytest.mark.parametrize(
    ("case", "step"),
    [
        ("state-retained", "optimizer.step()"),
        ("gan-retained", "critic_optimizer.step()"),
        ("tasks-stepped-between", "optimizer.step()"),
    ],
)
def test_the_step_is_what_causes_the_in_place_error(case, step):
    assert variant(case, step, "pass").failure is None


def test_the_failed_call_leaves_the_right_heads_whole_gradient():
    trunk, head, x = nn.Linear(4, 4), nn.Linear(4, 1), torch.ones(2, 4)
    features = trunk(x).tanh()
    (whole,) = torch.autograd.grad(head(features).sum(), head.weight)
    features.sum().backward()
    with pytest.raises(RuntimeError, match="a second time"):
        head(features).sum().backward()
    assert torch.equal(head.weight.grad, whole)


def test_a_target_under_no_grad_serves_every_step():
    run = variant("refreshed-target", "wanted = target(x)", "with torch.no_grad(): wanted = target(x)")
    assert run.failure is None


@pytest.mark.parametrize("lesson", ["07-memory-across-epochs", "10-when-retain-graph-is-right"])
def test_a_lessons_own_plots_have_no_background(lesson):
    cells = nbformat.read(notebook_path("solutions", lesson), 4).cells
    outputs = [output for cell in cells if cell.id.startswith("after-") for output in cell.get("outputs", [])]
    plots = [output for output in outputs if "image/png" in output.get("data", ())]
    assert plots
    for plot in plots:
        opacity = imread(BytesIO(b64decode(plot.data["image/png"])))[..., 3]
        assert opacity.mean() < 0.2
        assert "needs_background" not in plot.metadata  # JupyterLab would paint one
