"""`autograder replay`, against counts made by hand: (line, live, freed)."""

import json
import textwrap

import pytest

from autograder.cli import main
from autograder.measuring.replaying import camera

LEAF = "import torch\nx = torch.ones(3, requires_grad=True)\n"
PROGRAMS = {
    "a second backward": (
        "y = x.exp()\nz = (y + 1).sum()\nz.backward()\nz.backward()",
        [(3, 1, 0), (4, 1, 0), (5, 0, 1), (6, 0, 1)],
    ),
    "nodes vanish with their last holder": (
        "y = x.sin().cos()\nkept = [y]\ndel y\nkept[0].sum().backward(retain_graph=True)\nkept.clear()",
        [(3, 2, 0), (4, 2, 0), (5, 2, 0), (6, 2, 0), (7, 0, 0)],
    ),
    "a loop": (
        "for step in range(2):\n    loss = (x * x).sum()\n    loss.backward()",
        [(3, 0, 0), (4, 1, 0), (5, 0, 1), (3, 0, 1), (4, 1, 0), (5, 0, 1), (3, 0, 1)],
    ),
    "grad frees only its own path": (
        "a = x.exp()\nb = a.sin()\ntorch.autograd.grad(b.sum(), a)",
        [(3, 1, 0), (4, 2, 0), (5, 1, 1)],
    ),
    "a gradient with a graph": (
        "y = x.exp().sum()\n(g,) = torch.autograd.grad(y, x, create_graph=True)\ndel y\ng = g.detach()",
        [(3, 1, 0), (4, 2, 0), (5, 2, 0), (6, 0, 0)],
    ),
    "a holder with no name": (
        "f = (lambda y: lambda: y)(x.exp())\nf = None",
        [(3, 1, 0), (4, 0, 0)],
    ),
    "a function's variables": (
        "def f():\n    y = x.exp()\n    y = x.sin()\n    return 1\nf()",
        [(3, 0, 0), (4, 1, 0), (5, 1, 0), (6, 1, 0), (7, 0, 0)],
    ),
    "a statement of several lines": ("y = torch.add(\n    x.exp(),\n    x.sin(),\n)", [(3, 2, 0)]),
    "a failed call frees what it passed": (
        "a = x.exp()\nb = a.sin().sum()\na.sum().backward()\n"
        "try:\n    b.backward()\nexcept RuntimeError:\n    pass",
        [(3, 1, 0), (4, 2, 0), (5, 1, 1), (6, 1, 1), (7, 0, 2), (8, 0, 2), (9, 0, 2)],
    ),
    "no graph": ("with torch.no_grad():\n    y = x.exp()", [(3, 0, 0), (4, 0, 0), (3, 0, 0)]),
}
SQUARE = """
class Square(torch.autograd.Function):
    forward = staticmethod(lambda ctx, x: ctx.save_for_backward(x) or x * x)
    backward = staticmethod(lambda ctx, g: 2 * g * ctx.saved_tensors[0])
kept = {Square.apply(x)}
next(iter(kept)).sum().backward()
"""


def replayed(folder, source):
    (folder / "script.py").write_text(LEAF + textwrap.dedent(source))
    options = ["--out", str(folder / "page.html"), "--json", str(folder / "out.json")]
    status = main(["replay", str(folder / "script.py"), *options])
    result = json.loads((folder / "out.json").read_text())
    return status, [(row["line"], row["live"], row["freed"]) for row in result["lines"]], result


@pytest.mark.parametrize("name", PROGRAMS)
def test_each_line_has_the_counts_made_by_hand(name, tmp_path):
    source, counts = PROGRAMS[name]
    status, lines, result = replayed(tmp_path, source)
    assert lines == [(1, 0, 0), (2, 0, 0), *counts] and result["notes"] == []
    assert status == bool(result["error"]) == (name == "a second backward")


def test_a_custom_function_counts(tmp_path):
    assert replayed(tmp_path, SQUARE)[1][-2:] == [(7, 1, 0), (8, 0, 1)]


def test_a_long_program_is_cut_with_a_message_and_runs_to_its_end(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(camera, "MOST_MOMENTS", 300)
    status, lines, result = replayed(
        tmp_path, "for _ in range(200):\n    x.exp().sum().backward()\nprint('end')"
    )
    assert status == 0 and len(lines) < 300 and "limit of 300" in result["notes"][0]
    printed = capsys.readouterr()
    assert printed.out == "end\n" and "at most 120 frames" in printed.err


@pytest.mark.parametrize(
    "source", ["y = x\nfor _ in range(200):\n    y = y.sin()", "y = sum(x.sin() for _ in range(500))"]
)
def test_a_large_graph_is_folded_or_cut_with_a_message(source, tmp_path, capsys):
    assert replayed(tmp_path, source)[0] == 0
    assert "48 boxes" in capsys.readouterr().err and (tmp_path / "page.html").stat().st_size < 50_000


def test_the_script_is_never_overwritten(tmp_path, capsys):
    (tmp_path / "a.py").write_text("pass")
    assert main(["replay", str(tmp_path / "a.py"), "--out", str(tmp_path / "a.py")]) == 2
    assert (tmp_path / "a.py").read_text() == "pass" and "script itself" in capsys.readouterr().err
