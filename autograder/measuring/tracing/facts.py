"""What a traced run did, as plain data."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from autograder.measuring.places import Place, Stack


class Event(NamedTuple):
    stack: Stack  # empty for what happened before tracing began
    iteration: int
    clock: int


@dataclass(frozen=True, eq=False)
class Call:
    """One call of backward() or autograd.grad."""

    at: Event
    keeps_graph: bool
    creates_graph: bool
    accumulates: bool
    updates: int  # how many parameter updates came before it


@dataclass(frozen=True)
class Holder:
    """The variable, attribute or container that keeps a tensor."""

    name: str
    is_attribute: bool
    is_added_to: bool  # a container that a statement adds entries to
    stored_at: Place | None


@dataclass(frozen=True)
class Reuse:
    """A backward call reached a piece of graph that belongs to an earlier one."""

    outcome: Literal["freed", "modified", "ran"]
    call: Call
    earlier: Call | None
    built: Event  # the tensor that joins the old piece to the new graph
    saved: Event  # the nearest operation under it that saved something
    used: Event | None  # the new operation that took the tensor; None if it is the root itself
    first_used: Stack  # where the earlier graph took it
    holder: Holder | None
    built_again: bool  # its line has run since
    is_summed_loss: bool
    has_new_forward: bool  # the new part of the graph uses parameters itself
    has_weights: bool  # so does the old piece
    saves: bool
    changed_leaves: tuple[str, ...]  # under the old piece, and updated since it was built
    lost_parameter: bool  # it is made from a Parameter that no module or optimizer holds
    feeds_gradient: bool  # the earlier call's result is part of this loss


@dataclass(frozen=True)
class Write:
    at: Event
    by_optimizer: bool = False
    module_built: Stack = ()  # for a layer made with inplace=True


@dataclass(frozen=True)
class Overwrite:
    """A backward call needed a tensor that had been changed in place."""

    call: Call
    saved: Event
    operation: str
    tensor: str
    write: Write | None


CutKind = Literal["copy", "number", "data", "detach", "no_grad", "discrete", "gradient"]


@dataclass(frozen=True)
class Cut:
    """A value left the graph, and something that needed its gradient went without."""

    at: Event
    kind: CutKind
    operation: str
    effect: Literal["no graph", "starved", "constant term", "rebound"]
    noticed: Event
    starved: tuple[str, ...] = ()


@dataclass(frozen=True)
class NonLeaf:
    built: Event
    noticed: Event
    by_optimizer: bool  # or else its .grad was read


@dataclass(frozen=True)
class StaleOptimizer:
    built: Stack
    step: Event
    replaced: Stack
    left_out: tuple[str, ...]
    is_unregistered: bool = False  # the model keeps them in a plain list or dict


@dataclass(frozen=True)
class Uncleared:
    call: Call
    earlier_step: Event
    step: Event
    names: tuple[str, ...]


@dataclass(frozen=True)
class Discarded:
    call: Call
    cleared: Stack
    step: Event


@dataclass(frozen=True)
class Hoard:
    """Graphs that pile up, and that no later backward call goes through."""

    holder: Holder
    built: Event
    graphs: int
    nodes: int
    saved_bytes: int


@dataclass(frozen=True)
class GradientCycle:
    call: Call
    graphs: int
    nodes_each: int


@dataclass(frozen=True)
class NeedlessRetention:
    call: Call
    times: int


@dataclass(frozen=True)
class NeverRecorded:
    """A backward call on a tensor with no graph, where nothing that went into it had one."""

    call: Call
    frozen_at: Stack


@dataclass(frozen=True)
class LeafWrite:
    """PyTorch refused to change a leaf in place while it was recording."""

    at: Event


Fact = (
    Reuse
    | Overwrite
    | Cut
    | NonLeaf
    | StaleOptimizer
    | Uncleared
    | Discarded
    | Hoard
    | GradientCycle
    | NeedlessRetention
    | NeverRecorded
    | LeafWrite
)


@dataclass
class Trace:
    fatal: list[Fact] = field(default_factory=list)  # the causes of errors, deepest first
    silent: list[Fact] = field(default_factory=list)
    # No faults in themselves. They are causes where it is known that the loop should not do so.
    frozen: list[Cut] = field(default_factory=list)  # deliberate cuts that keep parameters from learning
    kept_for: list[Reuse] = field(default_factory=list)  # what later calls needed of a retained graph
    explains_exception: bool = False  # the exception that ended the run is among them
    cut_short: bool = False
    ran_again: dict[str, bool] = field(
        default_factory=dict
    )  # operations run twice, and if they save anything
    writes: dict[Place, bool] = field(
        default_factory=dict
    )  # in-place changes, and if they went through .data
    backward_calls: int = 0
    lapses: list[str] = field(default_factory=list)  # what the tracer could not follow
