"""Lesson 10."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from autograder.exercises.base import WIDTH, Check, mlp
from autograder.internals.nodes import Node, held_tensors
from autograder.measuring.graph import inputs_first
from autograder.tasks.base import Task

_PIXELS, _CLASSES = 16, 10
_LIST_LENGTHS = (3, 1, 5)  # several, so that no fixed position can pass for the last call


class _App:
    """A model whose owner keeps its scores. So their graph is still there when the answer has returned."""

    def __init__(self) -> None:
        self.model = mlp(_PIXELS, WIDTH, _CLASSES)
        self.image = torch.randn(_PIXELS)
        with torch.no_grad():
            self.jacobian = torch.func.jacrev(self.model)(self.image)
        self.image.requires_grad_()
        self.passes = 0
        self._latest: Node | None = None
        self.model[-1].register_forward_hook(lambda _layer, _inputs, scores: self._keep(scores))

    def _keep(self, scores: Tensor) -> None:
        self.passes += scores.numel() // _CLASSES  # a batch of copies of the image is several passes
        self._latest = scores.grad_fn

    def holds_saved_tensors(self) -> bool:
        return self._latest is not None and any(map(held_tensors, inputs_first([self._latest])))


class SaliencyMaps(Task):
    id = "saliency-maps"
    name = "saliency_maps"
    is_practice = True
    hints = (
        "All the calls to `grad` use the same graph. What does the first call do to it?",
        "A call should keep the graph only if another call comes after it.",
        "The flag can be a comparison, as in case 10.2. Here the length of the list is not fixed.",
    )

    def checks(self, answer: Any, seed: int) -> Iterator[Check]:
        faults, passes, kept = [], [], []
        for length in _LIST_LENGTHS:
            app, classes = _App(), torch.randperm(_CLASSES)[:length].tolist()
            maps = answer(app.model, app.image, list(classes))
            faults.append(_fault_in(maps, classes, app.jacobian))
            passes.append(app.passes)
            kept.append(app.holds_saved_tensors())
        yield Check("runs", True, "It returns, for lists of several lengths.")
        yield Check("maps", not any(faults), next(filter(None, faults), "Each map is its class's gradient."))
        yield _one_pass(max(passes))
        yield _nothing_kept(any(kept))


def _fault_in(maps: Any, classes: list[int], jacobian: Tensor) -> str:
    is_sequence = isinstance(maps, list | tuple) or (isinstance(maps, Tensor) and maps.dim() > 0)
    if not is_sequence or len(maps) != len(classes):
        return f"Return a list with one map for each class in {classes}."
    for label, found in zip(classes, maps, strict=True):
        if not isinstance(found, Tensor) or found.shape != jacobian[label].shape:
            return f"The map for class {label} should be a tensor with the image's shape."
        if not torch.allclose(found.to(jacobian), jacobian[label], atol=1e-5):
            return f"The map for class {label} is not the gradient of that class's score alone."
        if found.grad_fn is not None:
            return f"The map for class {label} has a graph of its own. Do not use `create_graph=True`."
    return ""


def _one_pass(passes: int) -> Check:
    if passes <= 1:
        return Check("model runs", True, "The model ran no more than once for each image.")
    return Check(
        "model runs", False, f"The model ran {passes} times for one image. Use one graph for all maps."
    )


def _nothing_kept(is_kept: bool) -> Check:
    if not is_kept:
        return Check("nothing kept", True, "No saved tensor is left in the graph of the scores.")
    return Check(
        "nothing kept",
        False,
        "The graph of the scores still holds saved tensors. Let the last call free them.",
    )
