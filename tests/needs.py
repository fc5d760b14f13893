import os

import pytest


def lacking(reason):
    """`.ci/run` provides everything, so there a test may not skip."""
    (pytest.fail if os.environ.get("REQUIRE_EVERYTHING") else pytest.skip)(reason)
