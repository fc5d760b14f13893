import pytest

from autograder.classroom.running.worker import grader_fingerprint


@pytest.fixture(autouse=True)
def fresh_fingerprint():
    """As in a new process: some tests compare this one's with another's, and the checkout may be edited."""
    grader_fingerprint.cache_clear()
