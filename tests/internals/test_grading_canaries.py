"""Each fails first on a PyTorch release that changes a private API which the checker uses."""

import sys

import pytest
import torch

from autograder.errors import UsageError
from autograder.internals import allocator
from autograder.internals.engine import intercept_backward
from autograder.internals.support import import_what_optimizers_need, private


def test_the_profiler_reports_allocations_marks_and_releases_in_order():
    with allocator.allocation_events() as events:
        assert allocator.profiler_is_running()
        tensor = torch.empty(100, dtype=torch.uint8)
        address = tensor.data_ptr()
        allocator.mark()
        del tensor
    assert events == [allocator.Allocation(address, 100), None, allocator.Allocation(address, -100)]
    assert not allocator.profiler_is_running()


def test_the_engine_proxy_sees_flags_and_callers_even_when_stacked():
    def noting(seen):
        def interceptor(call, proceed):
            caller = call.caller.f_code.co_filename
            seen.append((call.keep_graph, call.create_graph, call.accumulates, call.by_transform, caller))
            return proceed()

        return interceptor

    x = torch.ones((), requires_grad=True)
    outer, inner = [], []
    with intercept_backward(noting(outer)), intercept_backward(noting(inner)):
        x.exp().backward(retain_graph=True)
        torch.autograd.grad(x.exp(), x)
        torch.func.jacrev(torch.exp)(x)
    flags = [(True, False, True, False), (False, False, False, False), (True, True, False, True)]
    assert outer == inner == [(*row, __file__) for row in flags]


def test_a_missing_private_name_gets_a_clear_message():
    with pytest.raises(UsageError, match=r"needs torch\.autograd\._gone, which PyTorch 2"):
        private("autograd._gone")


def test_what_optimizers_need_can_be_imported_ahead():
    import_what_optimizers_need()
    assert "torch._dynamo" in sys.modules
