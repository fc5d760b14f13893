"""A release that is untried, or that lacks something, and Pythons and consoles that lack something."""

import json
import os
import subprocess
import sys

import pytest
import torch

from autograder import check, explain, peak_memory
from autograder.errors import CheckFailed, Unsupported
from autograder.internals import allocator, operations, support
from tests.masters import answer, load, starter

EXERCISE = "second-loss"
IMPORTS = "from torch.nn.functional import mse_loss\n"


def python(program, folder, **variables):
    words = [sys.executable, "-c", program]
    return subprocess.run(
        words, cwd=folder, env=os.environ | variables, capture_output=True, encoding="cp1252"
    )


@pytest.mark.parametrize(
    ("release", "lines"), [("2.9.0", 0), ("2.16.1+cpu", 0), ("2.17.0.dev1", 1), ("3.0.0", 1)]
)
def test_only_an_untried_release_is_called_so(release, lines, monkeypatch, capsys):
    monkeypatch.setattr(torch, "__version__", release)
    support.say_if_untried()
    assert capsys.readouterr().err.count(f"untried on PyTorch {release}") == lines


def test_a_check_works_on_a_strange_machine(tmp_path):
    """An untried release with no function modes to list, Python 3.11.0rc1, and a redirect on Windows."""
    (tmp_path / "right.py").write_text(IMPORTS + answer(EXERCISE))
    (tmp_path / "wrong.py").write_text(IMPORTS + starter(EXERCISE))
    program = f"""
import sys
del sys.get_int_max_str_digits, sys.set_int_max_str_digits
from autograder.cli import main
import torch, torch._dynamo
torch.__version__ = "2.99.0"
del torch._C._is_fwd_grad_enabled
print([main(["check", "{EXERCISE}", f"{{x}}.py", "--json", f"{{x}}.json"]) for x in ("right", "wrong")])
main(["progress"])
"""
    done = python(program, tmp_path, PYTHONIOENCODING="cp1252")
    assert done.stderr.count("\n") == done.stderr.count("untried") == 1, done.stderr
    for words in ("[0, 1]", "+ gradients", "x runs", "no diagnosis: this needs torch._C._is_fwd", "+ solved"):
        assert words in done.stdout, done.stdout
    assert json.loads((tmp_path / "right.json").read_text())["passed"]


def test_a_failed_import_is_not_blamed_on_the_release(monkeypatch):
    def import_lazily(name):
        return sys.no_such_function

    monkeypatch.setattr(torch, "__getattr__", import_lazily)
    with pytest.raises(Unsupported, match="cannot be loaded on Python .* no attribute 'no_such_function'"):
        support.private("_lazy_module")


def test_without_the_profilers_private_names_memory_is_still_exact(monkeypatch):
    monkeypatch.setattr(allocator, "private", lambda path: support.private(f"{path}_gone"))
    kept = []
    trace = peak_memory(kept.append(torch.ones(250) + 1.0 * torch.ones(1)) for _ in range(2))
    assert trace.held == [1000, 2000]
    check(EXERCISE, load(EXERCISE, answer(EXERCISE)))


def test_without_the_tracers_private_names_only_diagnosis_is_lost(monkeypatch, capsys):
    monkeypatch.setattr(operations, "unobserved", support.private_function("_C._gone"))
    engine = torch.autograd.Variable._execution_engine
    with pytest.raises(Unsupported, match=r"torch\._C\._gone"), explain():
        pytest.fail("the block ran")
    assert torch.autograd.Variable._execution_engine is engine and not torch.is_anomaly_enabled()
    with pytest.raises(CheckFailed):
        check(EXERCISE, load(EXERCISE, starter(EXERCISE)))
    assert "There is no diagnosis" in capsys.readouterr().out
