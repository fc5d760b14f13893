"""`replay` in a program: what it says, and that it changes nothing."""

import sys
import weakref

import pytest
import torch
from torch.utils.checkpoint import checkpoint

from autograder import replay
from autograder.course.lessons import lessons
from autograder.measuring.cases import run_case
from autograder.measuring.isolation import isolated
from autograder.notebook.replaying import _film_of
from autograder.showing.replay.page import Replay
from tests.masters import LESSONS, lesson_names, notebook_path, run_cell


def said(capsys, source):
    run_cell(source, {"torch": torch, "replay": replay})
    return [line.strip() for line in capsys.readouterr().out.splitlines()]


def test_each_frame_has_its_sentence_and_its_bytes(capsys):
    source = """\
def program():
    w = torch.ones(2, requires_grad=True)
    x = torch.tensor([3.0, 4.0])
    loss = (w * x).sum()
    loss.backward()
    w.grad = None
replay(program)"""
    assert said(capsys, source) == [
        "Replay of program",
        "1. Line 2 has a new leaf, `w`. Saved: 0 B.",
        "2. Line 3 does not change the graph. Saved: 0 B.",
        "3. Line 4 builds 2 nodes, of which MulBackward0 saves `x`. Saved: 8 B.",
        "4. Line 5 starts backward at SumBackward0. Saved: 8 B.",
        "5. Backward runs SumBackward0, which has nothing to free. Saved: 8 B.",
        "6. Backward runs MulBackward0, and frees what it saved (`x`). Saved: 0 B.",
        "7. Backward adds to `w.grad`, which is now [3, 4]. Saved: 0 B.",
        "8. Line 5 is done. Saved: 0 B.",
        "9. Line 6 sets `w.grad` to None. Saved: 0 B.",
        "10. The function returns, and its variables go; 2 nodes vanish, because nothing holds them now. "
        "Saved: 0 B.",
    ]


@pytest.mark.parametrize(
    ("line", "because"),
    [
        ("b.backward()", "the backward call on line 4 (frame 5) has already freed what it saved"),
        ("a.detach().add_(1)", "line 4 (frame 3) has changed, in place, a tensor that it saved"),
    ],
)
def test_an_error_in_a_block_names_the_node_and_its_cause(capsys, line, because):
    block = (
        f"with replay():\n    a = torch.ones(2, requires_grad=True) + 1\n    b = a.sin().sum()\n    {line}"
    )
    lines = said(capsys, f"{block}\n    b.backward()\n    print('unreached')\nprint('after')")
    assert f"Backward fails at SinBackward0, because {because}." in lines[-3] and lines[-1] == "after"


def test_another_kind_of_error_is_raised_and_nothing_is_left_on():
    before = sys.gettrace(), torch.autograd.Variable._execution_engine, vars(torch.autograd.Function)["apply"]
    with pytest.raises(ZeroDivisionError):
        replay(lambda: 1 / 0)
    assert before == (
        sys.gettrace(),
        torch.autograd.Variable._execution_engine,
        vars(torch.autograd.Function)["apply"],
    )


def test_a_tensor_dies_on_the_very_line_that_drops_it():
    def program():
        y = torch.ones(2, requires_grad=True).exp()
        reference, kept = weakref.ref(y), 1
        seen.append((y := None, reference(), kept))

    def with_locals():
        a = 1
        settings = locals()
        b = a
        seen.append((set(settings) - {"seen"}, b))

    seen = []
    replay(program), replay(with_locals)
    assert seen == [(None, None, 1), ({"a"}, 1)]


@pytest.mark.parametrize("reentrant", [False, True])
def test_a_checkpoint_is_recomputed_no_more_often(reentrant):
    calls = []

    def program():
        x = torch.ones(2, requires_grad=True)
        checkpoint(lambda x: calls.append(1) or x.sin(), x, use_reentrant=reentrant).sum().backward()

    film = _film_of(program)
    assert len(calls) == 2 and film.notes == [] and film.failure is None


def test_class_grading_records_nothing(monkeypatch, capsys):
    monkeypatch.setenv("NBGRADER_EXECUTION", "autograde")
    replay(lambda: pytest.fail("it ran"))
    with replay():
        assert sys.gettrace() is None
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize("lesson", lessons(), ids=lambda lesson: lesson.id)
def test_every_case_ends_and_prints_the_same_when_recorded(lesson):
    names = lesson_names(lesson.id)
    for case in lesson.cases:
        with isolated(0, torch.float32, torch.device("cpu")) as printed:
            film = _film_of(names[case.function], only_the_start=True)
        if film.notes and "stopped at its limit" in film.notes[0]:
            continue
        plain = run_case(names[case.function])
        assert (film.failure, printed.getvalue()) == (plain.failure, plain.printed), case.id
        assert not [note for note in film.notes if "could not be followed" in note]
        assert not film.failure or "fails at" in Replay(film).text() or not film.failure.is_about_graphs


@pytest.mark.parametrize("lesson", LESSONS)
def test_a_stored_solution_stays_under_a_megabyte(lesson):
    assert notebook_path("solutions", lesson).stat().st_size < 1_000_000


def test_a_write_that_no_version_counter_sees_is_still_told(capsys):
    names = run_cell("def spoil(a):\n    a.data.add_(1)", {"torch": torch, "replay": replay})
    run_cell(
        "with replay():\n    a = torch.ones(2, requires_grad=True)\n    b = a.sin()\n    spoil(a)", names
    )
    assert "Line 2 of `spoil` writes into memory that a node has saved" in capsys.readouterr().out
