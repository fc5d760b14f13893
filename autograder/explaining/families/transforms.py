"""Autograd's own calls are used inside `torch.func`, `vmap` or a trace, which have other rules."""

from collections.abc import Iterable

from autograder.explaining.accounts.errors import Failure
from autograder.explaining.family import Family
from autograder.explaining.findings import Finding, Kind

IN_TRANSFORM = Kind(
    "autograd-in-transform", "A transform or a trace does not allow this", "05-energy-and-force"
)


class Transforms(Family):
    kinds = (IN_TRANSFORM,)

    def explain(self, failure: Failure) -> Iterable[Finding]:
        if failure.says("being transformed by a functorch transform", "inside a functorch transform"):
            yield IN_TRANSFORM.at(
                failure.place,
                "This line runs inside `vmap` or another `torch.func` transform. There a tensor cannot be "
                "told to require or retain grad, and `backward()` cannot be called.",
                "Take the derivative with `torch.func.grad`, `jacrev` or `vjp`, or move this line out of the "
                "transformed function.",
            )
        elif failure.says("Cannot insert a Tensor that requires grad as a constant"):
            yield IN_TRANSFORM.at(
                failure.place,
                "A trace meets a tensor that requires grad, and that is neither an argument nor a parameter "
                "of the traced module. It would be stored as a constant, which gets no gradient.",
                "Pass it as an argument, or register it on the module and trace the module itself. If it is "
                "not to learn, detach it before tracing.",
            )
