"""`make test` runs nbval on every solution. This shows that such a run can fail."""

import shutil
import subprocess
import sys

import nbformat

from tests.masters import ROOT, edit, notebook_path


def test_a_changed_outcome_or_changed_evidence_fails_nbval(tmp_path):
    notebook = nbformat.read(notebook_path("solutions", "02-what-backward-frees"), 4)
    changes = {"case-mul-twice": ("x * 2", "x + 2"), "case-sub-twice": ("range(2)", "range(3)")}
    kept = ("add-twice", "mul-twice", "sub-twice")
    notebook.cells = [c for c in notebook.cells if c.id == "setup" or c.id.partition("-")[2] in kept]
    for cell in notebook.cells:
        cell.source = edit(cell.source, *changes.get(cell.id, ()))
    nbformat.write(notebook, tmp_path / "changed.ipynb")
    shutil.copy(ROOT / "conftest.py", tmp_path)
    command = [sys.executable, "-m", "pytest", "--nbval", "-q", "--tb=no", "changed.ipynb"]
    output = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    assert "2 failed, 8 passed" in output and "Cell 6" in output and "Cell 9" in output
