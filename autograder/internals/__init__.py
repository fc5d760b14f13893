"""Every private PyTorch API that the package uses. Each has a canary in tests/internals."""

from autograder.internals.support import say_if_untried

say_if_untried()
