import pytest

from autograder.judging.repair import Settings, judge_repair
from tests.masters import load

devices = pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])


def verdict_of(exercise, source, names=None, **settings):
    return judge_repair(exercise, load(exercise, source, **names or {}), Settings(**settings))


def failures(verdict):
    return {check.name: check.message for check in verdict.checks if check.judged and not check.passed}
