"""Lesson 13."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch
from torch import Tensor

from autograder.exercises.base import Check
from autograder.exercises.budget import peak_of, within_budget
from autograder.tasks.base import Task

Activation = Callable[[Tensor], Tensor]
_LAYERS = 32
_SHARE = 0.4
_TOLERANCE = 2e-5  # of the largest entry, in float32


class LeanWavelet(Task):
    id = "lean-wavelet"
    name = "Wavelet"
    hints = (
        "How many tensors of the input's size does each call save now? The budget has room for one.",
        "Which of the saved tensors can be computed again from one of the others?",
        "Save only the input, and let backward compute the rest from it.",
    )

    def checks(self, answer: Any, seed: int) -> Iterator[Check]:
        if not (isinstance(answer, type) and issubclass(answer, torch.autograd.Function)):
            yield Check(
                "runs", False, "Wavelet must be a subclass of torch.autograd.Function. Pass the class."
            )
            return
        x = torch.randn(128, 64)
        output = answer.apply(x.clone().requires_grad_())
        fault = _difference("The output", x, output, _wavelet(x))
        yield Check("values", not fault, fault or "The output is the same as the plain formula's.")
        fault = _wrong_gradient(answer.apply, x)
        yield Check("gradients", not fault, fault or "The gradient is the same as the plain formula's.")
        peak, plain = (peak_of(partial(_deep_pass, each, x)) for each in (answer.apply, _wavelet))
        yield within_budget(peak, plain, _SHARE, "Save fewer tensors, and compute the others in backward.")
        yield _frees(answer.apply, x)


def _wavelet(x: Tensor) -> Tensor:
    return torch.exp(-(x**2) / 2) * torch.sin(3 * x)


def _deep_pass(activation: Activation, x: Tensor) -> None:
    """Forward and backward, through layers in which only the activation saves tensors."""
    hidden = x.clone().requires_grad_()
    for _ in range(_LAYERS):
        hidden = hidden + activation(hidden)
    hidden.sum().backward()


def _wrong_gradient(activation: Activation, x: Tensor) -> str:
    leaf = x.clone().requires_grad_()

    def gradients(use: Callable[[Activation, Tensor], Tensor]) -> Iterator[Tensor]:
        """The answer's, then the plain formula's."""
        for each in (activation, _wavelet):
            yield torch.autograd.grad(use(each, leaf.clone()).sum(), leaf, materialize_grads=True)[0]

    if fault := _difference("The derivative", x, *gradients(lambda f, x: f(x))):
        return fault
    factors = torch.randn_like(x)
    if not _agree(*gradients(lambda f, x: factors * f(x))):
        return "The derivative is right, but backward must multiply it by the incoming gradient."
    if not _agree(*gradients(lambda f, x: f(x + 1) + f(x))):
        return "One call is right, but two calls disturb each other. Keep each call's tensors on its own ctx."
    return ""


def _agree(measured: Tensor, expected: Tensor) -> bool:
    return bool((measured - expected).abs().max() <= _TOLERANCE * expected.abs().max())


def _difference(what: str, x: Tensor, measured: Tensor, expected: Tensor) -> str:
    if measured.shape != expected.shape:
        return f"{what} has shape {tuple(measured.shape)}. It must have the input's, {tuple(x.shape)}."
    if _agree(measured, expected):
        return ""
    worst = (measured - expected).abs().argmax()
    at, wanted, got = (tensor.flatten()[worst].item() for tensor in (x, expected, measured))
    return f"{what} at x = {at:.4g}: expected {wanted:.6g}, measured {got:.6g}. Compare it with the formula."


def _frees(activation: Activation, x: Tensor) -> Check:
    output = activation(x.clone().requires_grad_()).sum()
    output.backward()
    try:
        output.backward()
    except RuntimeError as error:
        if "second time" in str(error):
            return Check("saved tensors", True, "Backward frees what forward saved.")
    message = "Backward does not free what forward kept. Keep tensors with ctx.save_for_backward."
    return Check("saved tensors", False, message)
