"""What keeps graphs alive."""

from autograder.diagnosing.findings import Finding, innermost, related
from autograder.measuring.tracing.facts import GradientCycle, Hoard, NeedlessRetention
from autograder.units import format_bytes


def explain_hoard(hoard: Hoard) -> Finding:
    built = innermost(hoard.built.stack)
    holder = f"`{hoard.holder.name}`" if hoard.holder.name else "The list made here"
    nodes = max(round(hoard.nodes / hoard.graphs), 1)
    growth = f"about {nodes:,} node{'s' * (nodes > 1)}"
    if hoard.saved_bytes:
        growth += f" and {format_bytes(hoard.saved_bytes / hoard.graphs)} of saved tensors"
    message = (
        f"{holder} keeps the graph of every tensor that goes into it, and no later backward call uses "
        f"them. It reached at least {hoard.graphs:,} graphs, growing by {growth} a step."
    )
    if not hoard.saved_bytes:
        message += " They hold no saved tensors, so the growth is slow."
    fix = "Keep `.item()` or `.detach()` of the value. If this is evaluation, run it under `torch.no_grad()`."
    place = hoard.holder.stored_at or built
    return Finding(
        "graphs-kept", place, message, fix, related((built if built != place else None, "builds them"))
    )


def explain_cycle(cycle: GradientCycle) -> Finding:
    message = (
        "`backward(create_graph=True)` leaves a graph in each `.grad`, and those graphs are never let go. "
        f"At least {cycle.graphs} steps' worth were alive at once, growing by {cycle.nodes_each:,} "
        "nodes or more "
        "a step."
    )
    fix = (
        "Do you differentiate these gradients again? If so, get them from `torch.autograd.grad(..., "
        "create_graph=True)`, which writes no `.grad`. If not, drop `create_graph`."
    )
    return Finding("create-graph-cycle", innermost(cycle.call.at.stack), message, fix)


def explain_needless_retention(fact: NeedlessRetention) -> Finding:
    message = (
        f"This call kept its graph {fact.times:,} times, and no later call needed what it kept. The saved "
        "tensors stay in memory for as long as anything refers to the loss."
    )
    return Finding(
        "needless-retain-graph", innermost(fact.call.at.stack), message, "Drop `retain_graph=True`."
    )
