"""What only a real kernel shows: the editor's line numbers, and the cell that a line is in."""

import pytest

from tests.kernels import executed, notebook_of, text_of
from tests.masters import edit, starter
from tests.places.test_verbs_in_a_kernel import under_colab

EXERCISE = "second-loss"
BROKEN = edit(starter(EXERCISE), "budget)\n", "budget) * 1\n")  # it raises at its line 7
CHECK = f"check({EXERCISE!r}, train)"
CELLS = {
    "import": "import torch\nfrom torch.nn.functional import mse_loss\nfrom autograder import check, explain",
    "blank": f"\n  \n{BROKEN}",
    "check-blank": CHECK,
    "timed": f"%%time\n\n\n\n{BROKEN}",
    "other": "%%time\ndef other(): pass",
    "check-timed": CHECK,
    "explain": "%%time\ny = torch.ones(1, requires_grad=True).exp()\nwith explain():\n"
    "    y.backward()\n    y.backward()",
}


@pytest.fixture(scope="module", params=["here", pytest.param("colab", marks=pytest.mark.thorough)])
def texts(request, tmp_path_factory):
    variables = under_colab() if request.param == "colab" else {}
    notebook = executed(notebook_of(*CELLS.values()), tmp_path_factory.mktemp("kernel"), **variables)
    return dict(zip(CELLS, map(text_of, notebook.cells), strict=True))


@pytest.mark.parametrize(("cell", "above"), [("check-blank", 2), ("check-timed", 4)])
def test_a_report_counts_lines_as_the_editor_does_and_names_the_cell(texts, cell, above):
    assert f"line {7 + above} (`overshoot.backward()`) of the `train` cell raised" in texts[cell]
    assert f"(line {5 + above} of the `train` cell)\n    fit.backward()" in texts[cell]


def test_a_timed_cell_can_be_explained(texts):
    assert "(line 4 of this cell)\n    y.backward()" in texts["explain"]
