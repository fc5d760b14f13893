"""Lesson 14."""

from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor

from autograder.exercises.base import Check
from autograder.internals.placement import CPU
from autograder.measuring.failure import Failure
from autograder.measuring.memory import memory_meter
from autograder.tasks.base import Task

Layer = Callable[[Tensor], Tensor]
_SHAPE = (200, 32)
_BYTES_OF_A_LOSS = 64  # with room to spare, and far below one number a row


class UnitLength(Task):
    id = "unit-length"
    name = "UnitLength"
    hints = (
        "The formulas are right. Look at how the two tensors get from `forward` to `backward`.",
        "Autograd checks and frees only the tensors that it was told about. A copy on `ctx` is not freed.",
        "The explanation of case 14.9 names the method that saves tensors, and the way to read them again.",
    )

    def checks(self, answer: Any, seed: int) -> Iterator[Check]:
        if not (isinstance(answer, type) and issubclass(answer, torch.autograd.Function)):
            yield Check("runs", False, "Pass the class itself. It must extend torch.autograd.Function.")
            return
        # No row has length 1 already, and no gradient is the same for all entries.
        rows, weights = 3 * torch.randn(_SHAPE), torch.randn(_SHAPE)
        faults = {
            "results": (_wrong_result, "The output and the gradient are right."),
            "changes in place": (_unnoticed_change, "A change in place never gives a wrong gradient."),
            "kept graph": (_fails_when_kept, "With retain_graph=True, a second backward call works."),
            "memory": (_held_after_backward, "After backward, the graph holds no tensor."),
        }
        for name, (find_fault, praise) in faults.items():
            fault = find_fault(answer.apply, rows, weights)
            yield Check(name, not fault, fault or praise)
            if fault and name == "results":
                return  # the other checks compare gradients too, and would blame the wrong thing


def _unit_rows(rows: Tensor) -> Tensor:
    return rows / rows.norm(dim=1, keepdim=True)


def _is_close(measured: Tensor, wanted: Tensor) -> bool:
    return measured.shape == wanted.shape and torch.allclose(measured.to(wanted), wanted, atol=1e-5)


def _is_the_gradient(measured: Tensor, rows: Tensor, weights: Tensor) -> bool:
    return _is_close(measured, torch.func.grad(lambda x: (_unit_rows(x) * weights).sum())(rows))


def _wrong_result(layer: Layer, rows: Tensor, weights: Tensor) -> str | None:
    leaf = rows.clone().requires_grad_()
    output = layer(leaf)
    if not _is_close(output, _unit_rows(rows)):
        return "The output is not each row divided by its length. Keep the formula in `forward`."
    layer(torch.randn(_SHAPE, requires_grad=True))  # one call must not overwrite what another has saved
    if not _is_the_gradient(torch.autograd.grad(output, leaf, weights)[0], rows, weights):
        return "The gradient is wrong. Keep the formula in `backward`, and give it this call's own tensors."
    return None


def _unnoticed_change(layer: Layer, rows: Tensor, weights: Tensor) -> str | None:
    for changed in ("output", "input"):
        leaf = rows.clone().requires_grad_()
        given = leaf.clone()
        output = layer(given)
        (output if changed == "output" else given).add_(1)
        try:
            (gradient,) = torch.autograd.grad(output, leaf, weights)
        except RuntimeError as error:
            if Failure.of(error).is_about_graphs:
                continue
            raise
        if not _is_the_gradient(gradient, rows, weights):
            return f"After `{changed} += 1`, backward gave a wrong gradient and raised no error."
    return None


def _fails_when_kept(layer: Layer, rows: Tensor, weights: Tensor) -> str | None:
    leaf = rows.clone().requires_grad_()
    output = layer(leaf)
    torch.autograd.grad(output, leaf, weights, retain_graph=True)
    try:
        (gradient,) = torch.autograd.grad(output, leaf, weights)
    except Exception as error:
        return f"After retain_graph=True, a second backward call raised {Failure.of(error)}"
    if not _is_the_gradient(gradient, rows, weights):
        return "After retain_graph=True, a second backward call gave a wrong gradient."
    return None


def _held_after_backward(layer: Layer, rows: Tensor, weights: Tensor) -> str | None:
    leaf = rows.clone().requires_grad_()
    with memory_meter(CPU) as (trace, read_meter):
        loss = (layer(leaf.clone()) * weights).sum()
        torch.autograd.grad(loss, leaf)
        read_meter()  # `loss` still holds the nodes
    if trace.held[0] > _BYTES_OF_A_LOSS:
        return f"After backward, {trace.held[0]:,} bytes of tensors are still held. Let autograd free them."
    return None
