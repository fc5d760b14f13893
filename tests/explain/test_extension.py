"""`%load_ext autograder` and `%%explain`. `tests/places` runs them in real kernels, Colab's too."""

import gc
import textwrap
import weakref
from pathlib import Path

import nbformat
import pytest
import torch

from autograder.errors import UsageError
from autograder.measuring.script import main_restored
from autograder.notebook.headless import new_shell
from tests.kernels import executed, text_of

ROOT = Path(__file__).parents[2]
SET_UP = "import torch\nweight, head = torch.nn.Linear(1, 1).parameters()\nfeatures = weight.exp()"
LOOP = "for _ in range(2):\n    (features * head).backward()"
UNCLEARED = """\
optimizer = torch.optim.SGD([weight], lr=0.1)
for step in range(8):
    weight.exp().backward()
    optimizer.step()
"""


@pytest.fixture
def shell(monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "agg")
    with main_restored(), new_shell() as shell:
        shell.is_watched = False
        yield shell
        shell.run_line_magic("unload_ext", "autograder")


@pytest.fixture
def run(shell, capsys):
    def run_cell(source):
        return shell.error_from(source), capsys.readouterr().out

    assert run_cell(f"%load_ext autograder\n{SET_UP}") == (None, "")
    return run_cell


def watchers():
    return torch.autograd.Variable._execution_engine, torch.is_anomaly_enabled()


@pytest.mark.parametrize("above", ["", "%%time\n", "%%capture\n", "%reload_ext autograder\n"])
def test_an_autograd_error_is_raised_and_explained_once_with_a_line_of_an_earlier_cell(run, above):
    error, shown = run(above + LOOP)
    assert isinstance(error, RuntimeError)
    assert shown.count("Repair:") == 1
    assert "line 4 of the cell that starts `%load_ext autograder`)\n    features = weight.exp()" in shown


@pytest.mark.parametrize(
    ("earlier", "later", "said"),
    [
        (
            "features.backward()",
            "(features * 2).backward()",
            "line 1 of the cell that starts `features.backward()`",
        ),
        ("cut = features.detach()", "cut.sum().backward()", "\n    cut = features.detach()"),
        ("features += 1", "features.backward()", "\n    features += 1"),
    ],
)
def test_what_an_earlier_cell_did_to_a_graph_is_known(run, earlier, later, said):
    assert run(earlier) == (None, "")
    assert said in run(later)[1]


@pytest.mark.parametrize("source", [UNCLEARED, "{}['key']", "torch.ones(2) + torch.ones(3)", "def (", " "])
def test_nothing_else_is_remarked_on(run, source):
    assert run(source)[1] == ""


def test_between_cells_and_after_unloading_nothing_watches(shell, run):
    before = watchers()
    shell.user_ns["watchers"] = watchers
    run("during = watchers()")
    assert shell.user_ns["during"] != before == watchers()
    run("%unload_ext autograder\nduring = watchers()")
    assert shell.user_ns["during"] == before
    assert run(LOOP)[1] == "" and shell.find_cell_magic("explain") is None


def test_it_lets_go_of_a_long_cell_and_says_so_at_a_late_error(shell, run):
    shell.user_ns["watchers"] = watchers
    long_loop = UNCLEARED.replace("range(8)", "range(300)").replace("exp()", "sin()")
    error, shown = run(f"{long_loop}late = watchers()\n{LOOP}")
    assert shell.user_ns["late"] == watchers()
    assert isinstance(error, RuntimeError) and "had let go" in shown
    assert "had let go" not in run(LOOP)[1]


def test_it_keeps_no_graph_alive(shell, run):
    features = weakref.ref(shell.user_ns["features"])
    run(LOOP)
    run("del features")
    gc.collect()
    assert features() is None


def test_the_magic_finds_a_silent_fault_at_the_editors_line_and_keeps_variables_and_value(run):
    error, shown = run(f"%%explain\n\n{UNCLEARED}step * 100")
    assert error is None and "(line 5 of this cell)\n    weight.exp().backward()" in shown
    assert shown.endswith("700\n") and run("print(step)")[1] == "7\n"
    assert "700" not in run("%%explain\nstep * 100;")[1]


def test_the_magic_finds_a_flag_that_an_earlier_cell_set_on_the_model_that_it_trains(run):
    run("net, other = torch.nn.Linear(1, 1), torch.nn.Linear(1, 1).requires_grad_(False)")
    run("other.requires_grad = True")
    train = """%%explain
optimizer = torch.optim.SGD(net.parameters(), lr=0.1)
for step in range(4):
    optimizer.zero_grad()
    net(torch.ones(1)).backward()
    optimizer.step()
"""
    assert "No autograd fault found" in run(train)[1]
    run("net.requires_grad = False")
    assert "\n    net.requires_grad = False\n" in run(train)[1]


def test_the_magic_explains_an_error_once(run):
    error, shown = run(f"%%explain\n{LOOP}")
    assert error is None and shown.count("Repair:") == 1


def test_the_magics_options(run):
    assert isinstance(run(f"%%explain --strict\n{UNCLEARED}")[0], AssertionError)
    assert run("%%explain --steps 3\nwhile True:\n    weight.exp().backward()")[0] is None
    for wrong in ("--steps 0", "--steps", "--fast", "--strictly"):
        assert isinstance(run(f"%%explain {wrong}\npass")[0], UsageError)


def test_the_magic_refuses_a_cell_that_awaits_and_its_advice_works(run):
    error, _ = run("%%explain\nimport asyncio\nawait asyncio.sleep(0)")
    assert isinstance(error, UsageError) and "with explain():" in str(error)
    block = textwrap.indent(f"await asyncio.sleep(0)\n{UNCLEARED}", "    ")
    error, printed = run(f"import asyncio\nfrom autograder import explain\nwith explain():\n{block}")
    assert error is None and "pile up" in printed


def test_the_magic_reads_ignore_comments_and_raises_other_errors(run):
    silenced = UNCLEARED.replace("backward()", "backward()  # autograder: ignore[gradients-not-cleared]")
    assert "gradients-not-cleared at line 4 of this cell" in run(f"%%explain\n{silenced}")[1]
    assert isinstance(run("%%explain\n{}['key']")[0], KeyError)


@pytest.mark.thorough
@pytest.mark.parametrize(
    "lesson", ["03-the-second-model", "07-memory-across-epochs", "14-no-error-still-wrong"]
)
def test_a_lesson_gives_the_same_answers_with_the_extension(tmp_path, lesson):
    plain, extended = (nbformat.read(ROOT / "solutions" / lesson / f"{lesson}.ipynb", 4) for _ in range(2))
    extended.cells.insert(0, nbformat.v4.new_code_cell("%load_ext autograder"))
    for name, notebook in {"plain": plain, "extended": extended}.items():
        executed(notebook, tmp_path, AUTOGRADER_PROGRESS=tmp_path / f"{name}.json")
    assert words_in(extended) == [[], *words_in(plain)]


def words_in(notebook):
    """But for `show`, which gains each node's line. A kernel may split a stream anywhere between lines."""
    return [text_of(cell).split() for cell in notebook.cells if "Graph of" not in text_of(cell)]
