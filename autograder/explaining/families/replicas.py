"""`DistributedDataParallel` waits for each parameter's gradient, once in every step."""

from collections.abc import Iterable

from torch.nn.parallel import DistributedDataParallel
from torch.utils.checkpoint import CheckpointFunction

from autograder.explaining.accounts.backward import Backward
from autograder.explaining.accounts.errors import Failure
from autograder.explaining.accounts.records import Leaf
from autograder.explaining.accounts.run import Run
from autograder.explaining.family import Family
from autograder.explaining.findings import Finding, Kind, innermost, listed
from autograder.explaining.source import entering
from autograder.internals.nodes import function_of
from autograder.measuring.places import Place

LEFT_OUT = Kind(
    "ddp-parameter-unused", "DDP waits for a gradient that never comes", "14-no-error-still-wrong"
)
READY_TWICE = Kind("ddp-gradient-twice", "DDP gets a parameter's gradient twice", "13-a-memory-budget")

_FIND_THEM = "give `DistributedDataParallel` the option `find_unused_parameters=True`"


def left_waiting(run: Run, failure: Failure) -> list[Leaf]:
    """If DDP has raised for that, the parameters that its last backward call did not reach."""
    if not failure.says("Expected to have finished reduction in the prior iteration"):
        return []
    model = failure.argument(DistributedDataParallel)
    leaves = [run.gradients.leaf(x) for x in (model.parameters() if model else ()) if x.requires_grad]
    latest = max((leaf.reached for leaf in leaves), default=0)
    return [leaf for leaf in leaves if leaf.reached < latest]


class Replicas(Family):
    """It comes after `Cuts`, which answers first if a cut is why a parameter was not reached."""

    kinds = (LEFT_OUT, READY_TWICE)
    listens_for_errors = True

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._checkpoint: Place | None = None  # a reentrant one, in the latest graph that got a look

    def before_backward(self, backward: Backward) -> None:
        if backward.call.gets_a_look and not backward.is_nested:
            stacks = (
                s.stack for node, s in backward.stamps.items() if function_of(node) is CheckpointFunction
            )
            self._checkpoint = next(
                (entering(stack, "checkpoint") or stack[0] for stack in stacks if stack), None
            )

    def explain(self, failure: Failure) -> Iterable[Finding]:
        if leaves := left_waiting(self.run, failure):
            yield self._left_out(leaves, failure)
        elif self._checkpoint and failure.says("Expected to mark a variable ready only once"):
            yield READY_TWICE.at(
                self._checkpoint,
                "A reentrant checkpoint makes a backward call of its own. DDP hears of a parameter twice "
                "if it is used both there and elsewhere, or if DDP has taken it for unused.",
                "Pass `use_reentrant=False` to the checkpoint.",
                (failure.place, "raised"),
            )

    def _left_out(self, leaves: list[Leaf], failure: Failure) -> Finding:
        names, call = self.run.names_of(leaves), self.run.gradients.latest
        called = innermost(call.at.stack if call else (), failure.stack)
        message = (
            f"The last backward call gave no gradient to {listed(names)}. DDP waits for that of every "
            "parameter that requires grad, and raises at the next forward pass."
        )
        raised, made = (failure.place, "raised"), leaves[0].made_at
        if made and made.stack and all(leaf.first_used < 0 for leaf in leaves):
            fix = (
                "The forward pass has not used those parameters. Use them, remove them, or freeze them "
                f"before the model is wrapped. If only some steps use them, {_FIND_THEM}."
            )
            return LEFT_OUT.at(made.place, message, fix, (called, "made that call"), raised, names=names)
        fix = (
            f"If some steps skip those parameters, {_FIND_THEM}. If they give an output that the loss does "
            "not use, add that to the loss, or freeze them before the model is wrapped."
        )
        return LEFT_OUT.at(called, message, fix, raised, names=names)
