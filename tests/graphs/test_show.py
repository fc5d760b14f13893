import gc
import re
import weakref
from xml.etree import ElementTree

import pytest
import torch
from torch import nn
from torchviz import make_dot

from autograder import show
from autograder.errors import UsageError
from autograder.notebook import drawing
from tests.learner.lab import CHROMIUM, opened


@pytest.fixture
def drawn(monkeypatch):
    """What a notebook would be sent."""
    outputs = []
    monkeypatch.setattr(drawing, "in_notebook", lambda: True)
    monkeypatch.setattr(drawing, "emit", lambda text, rich: outputs.append({"text": text, **rich}))
    return outputs


def words_in(svg):
    return [element.text for element in ElementTree.fromstring(svg).iter() if element.tag.endswith("text")]


def test_before_and_after_backward(capsys):
    weight = torch.ones(3, requires_grad=True)
    loss = weight.exp().sum()
    show(loss)
    loss.backward()
    show(loss)
    assert capsys.readouterr().out.splitlines() == [
        "Graph of loss: 2 operations (live: 1, saves nothing: 1).",
        " 1. weight [3]: leaf",
        " 2. ExpBackward0: live, from 1",
        "      saved result [3], 12 B",
        " 3. SumBackward0: saves nothing, from 2",
        " 4. loss (scalar): tensor, from 3",
        "Graph of loss: 2 operations (freed: 1, saves nothing: 1).",
        " 1. weight [3]: leaf",
        " 2. ExpBackward0: freed, from 1",
        "      had saved result",
        " 3. SumBackward0: saves nothing, from 2",
        " 4. loss (scalar): tensor, from 3",
    ]


def test_a_stepped_weight_is_named_as_the_one_that_changed(capsys):
    model = nn.Sequential(nn.Linear(2, 4), nn.Linear(4, 1))
    loss = model(torch.ones(5, 2)).sum()
    loss.backward(retain_graph=True)
    torch.optim.SGD(model.parameters(), lr=0.1).step()
    show(loss)
    assert "saved mat2 = model.1.weight [4, 1], 16 B, changed since" in capsys.readouterr().out
    show(loss, model)
    assert " 1.weight [1, 4]: leaf" in capsys.readouterr().out
    show(loss, {"head": model[1]})
    assert "head.weight" in capsys.readouterr().out


def test_two_roots_draw_their_shared_piece_once(drawn):
    shared = torch.ones(2, requires_grad=True).exp()
    first, second = shared.sum(), shared.sin().sum()
    first.backward()
    show({"epoch 0": first, "epoch 1": second})
    words = words_in(drawn[0]["image/svg+xml"])
    assert words.count("ExpBackward0") == 1
    assert {"epoch 0 (scalar)", "epoch 1 (scalar)"} <= set(words)
    assert words.count("freed") == words.count("live") == 2  # in the box, and in the legend


def test_tensors_with_no_operations(drawn):
    leaf, constant = torch.ones(2, requires_grad=True), torch.ones(2)
    show([leaf, constant])
    show(constant)
    assert "leaf [2]: leaf" in drawn[0]["text"]
    assert "no graph: it does not require grad" in words_in(drawn[1]["image/svg+xml"])


@pytest.mark.parametrize("fresh_leaves", [False, True])
def test_ten_thousand_nodes_fold_and_still_show_where_the_freed_part_ends(drawn, fresh_leaves):
    weight = torch.ones(2, requires_grad=True)
    states = [weight]
    for step in range(5000):
        states.append((states[-1] * (weight.detach().requires_grad_() if fresh_leaves else weight)).tanh())
        if step == 2000:
            states[-1].sum().backward()
    show(states[-1])
    show(states)
    for output in drawn:
        assert "10,000 operations (live: 5,998, freed: 4,002)" in output["text"]
        assert len(output["text"].splitlines()) < 100
        assert len(output["image/svg+xml"]) < 100_000
    assert re.search(
        r"TanhBackward0: freed.*\n.*\n.* operations: folded.*\n +live: [\d,]+\n", drawn[0]["text"]
    )


def test_drawing_changes_nothing_and_keeps_nothing_alive(drawn, capfd):
    weight = torch.ones(3, requires_grad=True)
    hidden = weight.exp().clone()
    hidden[0] = 2
    loss = hidden.sum()
    random_state, gone = torch.get_rng_state(), weakref.ref(hidden)
    gc.disable()
    try:
        assert show(loss) is None
        del hidden
        assert gone() is None
    finally:
        gc.enable()
    assert weight.grad is None and torch.equal(random_state, torch.get_rng_state())
    loss.backward()
    assert weight.grad.tolist() == pytest.approx([0, torch.e, torch.e])
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("label", ['<script>alert("x")</script>', "a & b's \\N \\G", "{|}>", "é→"])
def test_labels_are_drawn_as_typed(drawn, label):
    show({label: torch.ones(1, requires_grad=True) + 1})
    assert f"{label} [1]" in words_in(drawn[0]["image/svg+xml"])
    assert "<script" not in drawn[0]["text/html"]


def test_a_torchviz_drawing_needs_no_dot_and_holds_no_address(drawn, monkeypatch, capfd):
    monkeypatch.setenv("PATH", "")
    models = [nn.Linear(2, 1), nn.Linear(2, 1)]
    for model in models:
        show(make_dot(model(torch.ones(3, 2)), dict(model.named_parameters()), show_saved=True))
    assert drawn[0] == drawn[1]
    assert "AddmmBackward0" in words_in(drawn[0]["image/svg+xml"])
    assert "weight (1, 2)" in drawn[0]["text"]
    assert capfd.readouterr().err == ""


@pytest.mark.skipif(not CHROMIUM, reason="no Chromium on the PATH or in $CHROMIUM")
def test_a_wide_graph_scrolls_and_keeps_its_labels_legible(drawn):
    show(nn.TransformerEncoderLayer(8, 2, 16)(torch.ones(3, 1, 8)).sum())
    smallest = min(map(float, re.findall(r'font-size="(.+?)"', drawn[0]["image/svg+xml"]))) * 4 / 3
    with opened("about:blank", width=640, height=800) as page:
        page.set_content(drawn[0]["text/html"])
        assert smallest * page.locator("img").evaluate("img => img.width / img.naturalWidth") >= 10
        assert page.locator("div").evaluate("div => div.scrollWidth > div.clientWidth")
        assert page.evaluate("document.documentElement.scrollWidth") == 640


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((0.5,), "not float"),
        (([],), "at least one"),
        (({"a": None},), "NoneType"),
        ((torch.ones(1), 3), "names"),
    ],
)
def test_bad_input_names_the_cause(arguments, cause):
    with pytest.raises(UsageError, match=cause):
        show(*arguments)
