"""What lesson 12 says about PyTorch, and no cell of it shows."""

import pytest
import torch

from autograder.tasks.engine.operations import is_saved


def leaf(value=2.0):
    return torch.tensor(value, requires_grad=True)


@pytest.mark.parametrize("is_trained", [True, False])
def test_a_layer_saves_its_input_only_if_its_weights_are_trained(is_trained):
    layer, inputs = torch.nn.Linear(3, 3).requires_grad_(is_trained), torch.ones(2, 3, requires_grad=True)
    assert is_saved({"inputs": inputs, "loss": layer(inputs).sum()}, "inputs", "loss") == is_trained


def test_older_nodes_keep_their_edges_after_a_change_in_place():
    a = leaf() + 1
    old_node, b = a.grad_fn, a + 1
    a += 1
    assert b.grad_fn.next_functions[0][0] is old_node is a.grad_fn.next_functions[0][0]


def test_a_detached_clone_is_a_separate_copy():
    w = leaf()
    hidden = w + 1
    loss = hidden * hidden
    hidden.detach().clone().add_(1)
    loss.backward()
    assert w.grad == 6


def test_a_default_sgd_step_adds_one_to_the_version():
    w = leaf()
    (w * w).backward()
    torch.optim.SGD([w], lr=0.1).step()
    assert w._version == 1


def test_a_real_node_takes_a_gradient_and_returns_one_for_each_input():
    assert (leaf(2.0) * leaf(3.0)).grad_fn(torch.tensor(10.0)) == (30, 20)


def test_an_addition_to_a_view_is_freed():
    y = torch.ones(3, requires_grad=True) + 1
    y[:2].add_(1)
    y.sum().backward()
    with pytest.raises(RuntimeError, match="a second time"):
        y.sum().backward()
