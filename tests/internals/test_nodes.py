"""Canaries for the private attributes that tell a live node from a freed one."""

import pytest
import torch
from torch.utils.checkpoint import checkpoint

from autograder.internals.nodes import FREED_ERROR, held_tensors, leaf_of, saved_slots


class Square(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return x * x

    @staticmethod
    def backward(ctx, grad):
        return 2 * grad * ctx.saved_tensors[0]


class Shift(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return x + 1

    @staticmethod
    def backward(ctx, grad):
        return grad


def write_slice(x):
    y = x.clone()
    y[0] = 1
    return y


OPERATIONS = {
    "add": lambda x: x + 1,
    "neg": lambda x: -x,
    "mean": lambda x: x.mean(),
    "view": lambda x: x.view(-1, 1),
    "cat": lambda x: torch.cat([x, x]),
    "to": lambda x: x.double(),
    "mul": lambda x: x * 2,
    "exp": lambda x: x.exp(),
    "index": lambda x: x[torch.tensor([0, 1])],
    "max": lambda x: x.max(0).values,
    "slice write": write_slice,
    "custom": Square.apply,
    "checkpoint": lambda x: checkpoint(torch.sin, x, use_reentrant=False),
    "reentrant checkpoint": lambda x: checkpoint(torch.sin, x, use_reentrant=True),
}


@pytest.mark.parametrize("name", OPERATIONS)
def test_a_node_reads_as_freed_exactly_when_a_second_backward_raises(name):
    y = OPERATIONS[name](torch.rand(3, requires_grad=True))
    before = {slot.state for slot in saved_slots(y.grad_fn)}
    y.sum().backward()
    after = {slot.state for slot in saved_slots(y.grad_fn)}
    try:
        y.sum().backward()
    except RuntimeError as error:
        assert FREED_ERROR in str(error)
        assert (before, after) == ({"live"}, {"freed"})
    else:
        assert before == after == set()


@pytest.mark.parametrize("operation", [torch.sin, Square.apply])
def test_a_changed_tensor_reads_as_modified_with_the_version_that_was_saved(operation):
    x = torch.rand(3, requires_grad=True).clone().mul_(1)
    y = operation(x)
    x.add_(1)
    (slot,) = saved_slots(y.grad_fn)
    assert (slot.state, slot.expected_version) == ("modified", 1)
    assert slot.tensor.data_ptr() == x.data_ptr()


def test_a_custom_function_that_saved_nothing_is_freed_only_in_name():
    y = Shift.apply(torch.rand(1, requires_grad=True))
    assert saved_slots(y.grad_fn) == []
    y.backward()
    y.backward()
    assert "if any" in saved_slots(y.grad_fn)[0].name


def test_reading_a_checkpoint_does_not_recompute_it():
    calls = []
    y = checkpoint(
        lambda x: calls.append(1) or x.sin(), torch.rand(3, requires_grad=True), use_reentrant=False
    )
    saved_slots(y.grad_fn)
    assert calls == [1]


def test_held_tensors_are_gone_after_backward():
    x = torch.rand(3, requires_grad=True)
    y = x.sin()
    assert [tensor.data_ptr() for tensor in held_tensors(y.grad_fn)] == [x.data_ptr()]
    y.sum().backward()
    assert held_tensors(y.grad_fn) == []


def test_only_an_accumulator_has_a_leaf():
    x = torch.rand(3, requires_grad=True)
    node = x.sin().grad_fn
    assert leaf_of(node) is None
    assert leaf_of(node.next_functions[0][0]) is x
