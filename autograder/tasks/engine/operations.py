"""Compares the node of one operation with PyTorch's, before the learner's engine has a backward call."""

from collections.abc import Iterator
from itertools import product
from random import Random
from typing import Any

import torch

from autograder.tasks.engine.trial import Engine, Trial, shown
from autograder.tasks.programs.program import Line, source_of
from autograder.tasks.programs.running import compiled, is_close


def inputs_in_every_role(names: str, seed: int) -> Iterator[tuple[Line, ...]]:
    """Each input as a leaf and as a constant."""
    numbers = [float(number) for number in Random(seed).sample(range(2, 8), len(names))]
    for kinds in product(("leaf", "constant"), repeat=len(names)):
        yield tuple(
            Line(kind, (number,), name) for kind, number, name in zip(kinds, numbers, names, strict=True)
        )


def start_trial(engine: Engine, lines: tuple[Line, ...]) -> Trial:
    return Trial(engine, *(line.code("Tensor") for line in lines))


def compare_operation(engine: Engine, operation: str, names: str, seed: int) -> None:
    for inputs in inputs_in_every_role(names, seed):
        program = (*inputs, Line(operation, tuple(names), "c"))
        trial, real = start_trial(engine, program), _on_pytorch(program)
        for name in (*names, "c"):
            rule = "The result has the wrong value." if name == "c" else "An input must stay as it is."
            trial.expect(f"{name}.value", real[name].item(), rule, "PyTorch")
        rule = "The result needs a gradient exactly when an input does."
        trial.expect("c.requires_grad", real["c"].requires_grad, rule, "PyTorch")
        if real["c"].requires_grad:
            _compare_saved(
                trial, [name for name in real if is_saved(_on_pytorch(program), name, "c")], list(real)
            )
            real["c"].backward()
            wanted = {name: real[name].grad.item() for name in names if real[name].requires_grad}
            _compare_derivatives(trial, wanted, list(real))


def is_saved(tensors: dict[str, Any], name: str, result: str) -> bool:
    """Asks PyTorch by changing the tensor in place, so the graph may be of no use afterwards."""
    tensors[name].detach().add_(0)
    try:
        tensors[result].backward(retain_graph=True)
    except RuntimeError:
        return True
    return False


def derivative_towards(node: Any, following: Any, saved: dict[str, float]) -> Any:
    pairs = zip(node.next_nodes, node.derivatives, strict=False)
    return sum(derivative(saved) for next_node, derivative in pairs if next_node is following)


def _on_pytorch(program: tuple[Line, ...]) -> dict[str, Any]:
    tensors: dict[str, Any] = {}
    make = {"make": lambda value, **options: torch.tensor(value, dtype=torch.float64, **options)}
    exec(compiled(source_of(program, "make")), make, tensors)
    return tensors


def _compare_saved(trial: Trial, wanted: list[str], names: list[str]) -> None:
    owners = {id(trial.names[name].storage): name for name in names}
    got = {owners.get(id(storage), "") for storage, _ in trial.names["c"].node.saved.values()}
    if got != set(wanted):
        summary = "The node does not save the same tensors as PyTorch's."
        trial.fail(
            summary,
            f"The node of `c` saves {_listed(wanted)}.",
            f"It saves {_listed(sorted(got))}.",
            "PyTorch",
        )


def _listed(names: list[str]) -> str:
    return " and ".join(f"`{name}`" if name else "some other tensor" for name in names) or "nothing"


def _compare_derivatives(trial: Trial, wanted: dict[str, float], names: list[str]) -> None:
    node = trial.names["c"].node
    saved = {key: storage.value for key, (storage, _) in node.saved.items()}
    expect_derivatives(
        trial, "c", {name: (trial.names[name].node, slope) for name, slope in wanted.items()}, saved
    )
    for name in names:
        trial.names[name].storage.value += 1
    for name, slope in wanted.items():
        if not is_close(slope, derivative_towards(node, trial.names[name].node, saved)):
            trial.fail(
                "A derivative holds on to a tensor, so freeing the node would not release it.",
                f"The derivative for `{name}` reads its numbers from its argument, `saved`.",
                "It reads the `.value` of a tensor.",
            )


def expect_derivatives(
    trial: Trial, result: str, wanted: dict[str, tuple[Any, float]], saved: dict[str, float]
) -> None:
    """`wanted` has each input's node and the derivative for it, by the input's name."""
    node = trial.names[result].node
    for name, (following, slope) in wanted.items():
        claim = f"The derivative of `{result}` with respect to `{name}` is {shown(slope)}."
        if not any(next_node is following for next_node in node.next_nodes):
            trial.fail(
                "An input gets no gradient.", claim, f"No edge leads to the node of `{name}`.", "PyTorch"
            )
        try:
            got = derivative_towards(node, following, saved)
        except Exception as error:
            problem = f"Called with `{saved}`, it raises `{type(error).__name__}: {error}`."
            trial.fail("A derivative cannot be computed.", claim, problem, "PyTorch")
        if not is_close(slope, got):
            trial.fail("A derivative is wrong.", claim, f"It is {shown(got)}.", "PyTorch")
