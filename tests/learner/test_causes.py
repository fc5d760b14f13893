"""Wrong repairs that the diagnosis engine would accept from a script: the report still names the cause."""

import pytest

from autograder import check
from autograder.errors import CheckFailed
from tests.masters import answer, edit, load, starter

DETACHED = ("encode(observations)", "encode(observations).detach()")


@pytest.fixture
def report(capsys):
    def of(exercise, source):
        with pytest.raises(CheckFailed):
            check(exercise, load(exercise, source))
        return capsys.readouterr().out

    return of


@pytest.mark.parametrize("exercise", ["ppo-deferred-encoder", "ppo-learned-features"])
def test_features_detached_before_the_loop_are_named(report, exercise):
    text = report(exercise, edit(starter(exercise), *DETACHED))
    assert "The graph is cut (line 2, in train)" in text
    assert "zero_grad() came" not in text and "step() came" not in text


def test_the_graph_that_retain_graph_is_needed_for_is_named(report):
    exercise = "catalogue-embeddings"
    text = report(exercise, edit(starter(exercise), "backward()", "backward(retain_graph=True)"))
    assert "share one graph (line 4, in train)" in text and "The graph of `embeddings`" in text


def test_an_encoder_that_should_be_frozen_is_not_blamed_for_another_fault(report):
    exercise = "ppo-frozen-features"
    text = report(exercise, edit(starter(exercise), *DETACHED, ".mean()", ".sum()"))
    assert "✗ gradients" in text and "graph is cut" not in text


@pytest.mark.parametrize(
    ("order", "reason"),
    [
        ("optimizer.step(); loss.backward()", "step() came first"),
        ("loss.backward(); optimizer.zero_grad(); optimizer.step()", "zero_grad() came between"),
        ("loss.detach().requires_grad_().backward(); optimizer.step()", "cut off"),
    ],
)
def test_a_step_without_gradients_gets_one_reason(report, order, reason):
    source = edit(answer("logistic-loop"), "loss.backward()\n        optimizer.step()", order)
    row = next(line for line in report("logistic-loop", source).splitlines() if "✗ gradients" in line)
    assert [x for x in ("step() came first", "zero_grad() came between", "cut off") if x in row] == [reason]
