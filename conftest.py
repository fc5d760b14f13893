"""Settings shared by the tests and by nbval's runs of the solutions."""

import os
import sysconfig
from unittest import mock

import pytest

pytest.register_assert_rewrite("tests.explain.verdicts")

# The stored outputs are a CPU's. CUDA tests name their device.
os.environ["AUTOGRADER_DEVICE"] = "cpu"
os.environ["AUTOGRADER_PROGRESS"] = "off"
os.environ.pop("AUTOGRADER_PROGRESS_DIR", None)
# The tensors are small, and the tests run side by side.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# nbgrader calls `alembic` by name.
os.environ["PATH"] = sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]


@pytest.fixture(autouse=True)
def own_environment():
    """A command that runs in this process may set variables, which every later kernel would inherit."""
    with mock.patch.dict(os.environ):
        yield


def pytest_addoption(parser):
    parser.addoption("--require-cuda", action="store_true", help="fail, rather than skip, without a GPU")
    parser.addoption("--thorough", action="store_true", help="also run the tests that are marked so")


def pytest_collectstart(collector):
    # A picture's layout depends on the fonts at hand. Each has a text form, which is compared.
    if collector.path.suffix == ".ipynb" and hasattr(collector, "skip_compare"):
        collector.skip_compare += ("text/html", "image/svg+xml")
        # Case 3.4 grows by 9,200 bytes up to PyTorch 2.14, and 8,804 in 2.16. No growth still differs.
        collector.sanitize_patterns[r"epoch: [89]\d{3} bytes"] = "epoch: about 9 kB"
        # A replay's sentences quote random gradients. Its heading and its ending are compared.
        collector.sanitize_patterns[r"(?m)^ +\d+\. .* Saved: .*\n?"] = ""
        # nbval's kernel keeps no history, so there a report cannot say which cell a line is in.
        collector.sanitize_patterns[r" of (this cell|the `\w+` cell|the cell that starts `.*?`)"] = ""


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--thorough"):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("thorough")])
        items[:] = [item for item in items if not item.get_closest_marker("thorough")]
    # The longest files start first, so that neither worker is left to finish alone.
    longest = ("test_on_stand_in", "test_browser", "test_nbgrader_")
    items.sort(key=lambda item: not item.path.name.startswith(longest))


def pytest_runtest_setup(item):
    if item.get_closest_marker("cuda"):
        import torch

        if item.config.getoption("--require-cuda") and "STAND_IN_LIBRARY" in os.environ:
            pytest.fail("the stand-in device is no GPU")
        if not torch.cuda.is_available():
            stop = pytest.fail if item.config.getoption("--require-cuda") else pytest.skip
            stop("PyTorch sees no CUDA device")
