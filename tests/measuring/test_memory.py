import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from autograder import peak_memory
from autograder.errors import UsageError
from autograder.judging.growth import growth_per_epoch
from tests.repairs.judge import devices


def block(size, device="cpu"):
    return torch.empty(size, dtype=torch.uint8, device=device)


@devices
def test_peaks_and_holdings_match_a_hand_count(device):
    def epochs():
        kept = [block(1000, device)]
        block(5000, device)
        yield
        kept.append(block(300, device))
        yield
        kept.clear()
        yield

    trace = peak_memory(epochs(), device)
    assert (trace.peaks, trace.held) == ([6000, 1300, 1300], [1000, 1300, 0])
    assert trace.device.startswith(device.upper())


@devices
def test_a_saved_tensor_counts_until_backward_frees_it(device):
    x = torch.ones(1000, dtype=torch.float64, device=device, requires_grad=True)

    def epochs():
        loss = x.exp().sum()
        yield
        loss.backward(retain_graph=True)
        yield
        loss.backward()
        yield

    result, scalar, gradient = 8000, 8, 8000
    assert peak_memory(epochs(), device).held == [
        result + scalar,
        result + scalar + gradient,
        scalar + gradient,
    ]


def test_releasing_a_block_from_an_earlier_run_counts_for_nothing():
    kept = []
    peak_memory(kept.append(block(4000)) for _ in range(1))
    assert peak_memory(kept.clear() for _ in range(1)).held == [0]


@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(st.lists(st.lists(st.integers(-1, 5000).filter(bool), max_size=6), min_size=1, max_size=5))
def test_any_run_of_allocations_matches_its_arithmetic(script):
    sizes, peaks = [], []

    def epochs():
        kept = []
        for actions in script:
            peak = sum(sizes)
            for size in actions:
                if size > 0:
                    kept.append(block(size))
                    sizes.append(size)
                else:
                    del kept[:1], sizes[:1]
                peak = max(peak, sum(sizes))
            peaks.append(peak)
            yield

    assert peak_memory(epochs()).peaks == peaks


def test_a_profiler_outside_or_inside_is_reported():
    def profiled():
        with torch.autograd.profiler.profile():
            block(10)
        yield

    with pytest.raises(UsageError, match="take the profiler out"):
        peak_memory(profiled())
    with torch.autograd.profiler.profile(), pytest.raises(UsageError, match="stop it first"):
        peak_memory(range(2))


@pytest.mark.parametrize(
    ("peaks", "growth"),
    [([5] * 8, 0), (list(range(0, 80, 10)), 10), ([0, 99] + [5] * 6, 0), ([1] * 10 + [50] * 10, 0)],
)
def test_growth_ignores_warm_up_and_a_single_jump(peaks, growth):
    assert growth_per_epoch(peaks) == growth
