"""The search of a program's variables gives names that the program has."""

import sys

import torch

from autograder.measuring.variables import Search


def test_a_comprehensions_hidden_iterator_names_nothing():
    def names(frame):
        return [path.name for _, path in Search([frame], most_objects=10_000, everywhere=True)]

    (found,) = (names(sys._getframe()) for held in [torch.ones(1)])
    assert found == ["held"]
