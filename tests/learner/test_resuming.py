"""Going on from the middle of a lesson. The browser test does the same in a real kernel."""

from types import SimpleNamespace

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_notebook, new_output

from autograder.notebook.resuming import Resumer

FAILED = [new_output("error", ename="KeyboardInterrupt", evalue="", traceback=[])]
CELLS = [
    new_code_cell("ran.append('install')", id="install", execution_count=1),
    new_code_cell("ran.append('setup'); print('noise')", id="setup"),
    new_code_cell("%%time\n\nran.append('timed')", id="guess-a"),
    new_code_cell("predict(case, 'wrong')", id="predict-a"),
    new_code_cell("ran.append('mine')", id="mine", execution_count=2),
    new_code_cell("ran.append('never run')", id="draft"),
    new_code_cell("ran.append('interrupted')", id="endless", execution_count=3, outputs=FAILED),
    new_code_cell("!echo shell", id="shell", execution_count=4),
    new_code_cell("ran.append('demonstration')\nhint('a')", id="after-predict-a-1"),
    new_code_cell("1 / 0", id="guess-b"),
    new_code_cell("ran.append('case')", id="case-c"),
    new_code_cell("predict(case, guess)", id="predict-c"),
    new_code_cell("progress()", id="closing"),
]


@pytest.fixture
def kernel(tmp_path):
    """Returns what has been run for the learner, once they have run the given cells."""
    nbformat.write(new_notebook(cells=CELLS), tmp_path / "lesson.ipynb")
    ran = []
    resumer = Resumer(SimpleNamespace(user_ns={"ran": ran}), tmp_path / "lesson.ipynb")

    def run(*cell_ids):
        for cell_id in cell_ids:
            resumer.before_cell(SimpleNamespace(cell_id=cell_id))
        return ran

    return run


def test_the_missed_cells_run_once_quietly_and_without_their_checks(kernel, capsys):
    assert kernel("case-c", "case-c", "guess-a") == ["setup", "timed", "mine", "demonstration"]
    notice, trouble = capsys.readouterr().out.splitlines()
    assert "earlier cells" in notice and "`1 / 0` raised ZeroDivisionError" in trouble


def test_a_learner_who_goes_in_order_notices_nothing(kernel, capsys):
    assert kernel(*(cell.id for cell in CELLS)) == [] and capsys.readouterr().out == ""


def test_the_tally_and_an_unsaved_cell_need_no_other(kernel):
    assert kernel("closing", "just-added", None) == []


@pytest.mark.parametrize("content", ["", "[]", '{"cells": [{}]}'])
def test_an_unreadable_notebook_is_left_to_run_as_usual(kernel, tmp_path, content):
    (tmp_path / "lesson.ipynb").write_text(content)
    assert kernel("predict-c") == []
