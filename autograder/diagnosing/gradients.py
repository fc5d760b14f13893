"""Why a parameter gets no gradient, the wrong one, or no update."""

from autograder.diagnosing.findings import Finding, innermost, listed, related
from autograder.measuring.tracing.facts import (
    Cut,
    Discarded,
    NeverRecorded,
    NonLeaf,
    StaleOptimizer,
    Uncleared,
)

_HOW = {
    "copy": "`{}` takes the values, and leaves their graph behind.",
    "number": "`{}` takes the numbers out of PyTorch, and leaves their graph behind.",
    "data": "`{}` gives the values without their graph.",
    "detach": "`{}` gives the values without their graph.",
    "no_grad": "Grad mode is turned off here, so what runs under it records no graph.",
    "discrete": "`{}` gives whole numbers or booleans, which have no gradient.",
    "gradient": "`{}` runs without `create_graph=True`, so the gradient that it gives has no graph.",
}
_REPAIRS = {
    "copy": "use the original tensors as they are, joined with `torch.stack` or `torch.cat` if need be",
    "number": "keep the value a tensor, and use `torch` functions on it",
    "data": "use the tensor itself",
    "detach": "use the tensor itself",
    "no_grad": "run it with grad mode on",
    "discrete": "compute the loss from the values before this operation (logits, or a softmax of them)",
    "gradient": "pass `create_graph=True`",
}


def explain_cut(cut: Cut) -> Finding:
    place, noticed = innermost(cut.at.stack, cut.noticed.stack), innermost(cut.noticed.stack)
    if cut.effect == "rebound" and cut.starved:
        message = (
            "This line makes a new tensor from a parameter, and the loss uses the new one from then on. "
            "The optimizer still holds the old one, which gets no more gradients."
        )
        fix = (
            "Change the parameter in place under `torch.no_grad()`, or build a new optimizer for the "
            "new tensor."
        )
        return Finding("parameter-rebound", place, message, fix, related((noticed, "steps the old one")))
    if cut.effect == "rebound":
        message = (
            "This line computes the parameter's next value as a new tensor, outside the graph. "
            "That tensor does not require grad, and has no `.grad`."
        )
        fix = "Update the parameter in place under `torch.no_grad()`: `w -= rate * w.grad`."
        return Finding("parameter-rebound", place, message, fix, related((noticed, "raised")))
    if cut.effect == "starved":
        effect, note = f"No gradient reaches {listed(cut.starved)}.", "finds no gradient"
        otherwise = "say so with `requires_grad_(False)`"
    elif cut.effect == "no graph":
        effect, note = "What is differentiated later has no graph at all.", "raised"
        otherwise = "there is nothing to differentiate"
    else:
        effect, note = (
            "It enters the loss as a constant: no gradient flows through it.",
            "backpropagates that loss",
        )
        otherwise = "leave it out of the loss"
    kind = "missing-create-graph" if cut.kind == "gradient" else "graph-cut"
    repair = _REPAIRS[cut.kind]
    if cut.operation == "backward()":
        repair = "take the gradient with `torch.autograd.grad(..., create_graph=True)`"
    fix = f"Should this part learn? If so, {repair}. If not, {otherwise}."
    return Finding(
        kind, place, f"{_HOW[cut.kind].format(cut.operation)} {effect}", fix, related((noticed, note))
    )


def explain_never_recorded(fact: NeverRecorded) -> Finding:
    call = innermost(fact.call.at.stack)
    message = "Nothing that went into this tensor required grad, so there is no graph to go back through."
    fix = "Call `requires_grad_(True)` on what should learn, before the forward pass."
    if not fact.frozen_at:
        return Finding("no-graph", call, message, fix)
    message = "This line froze parameters, and nothing that went into the loss required grad afterwards."
    return Finding("no-graph", innermost(fact.frozen_at), message, fix, related((call, "raised")))


def explain_non_leaf(fact: NonLeaf) -> Finding:
    effect = "an optimizer refuses it" if fact.by_optimizer else "backward does not fill its `.grad`"
    message = f"This line makes a tensor from one that requires grad. The result is not a leaf, so {effect}."
    fix = (
        "Should it be a parameter? Then compute its value first and call `requires_grad_()` last, "
        "and update it "
        "in place under `torch.no_grad()`. To look at an intermediate gradient, call `retain_grad()` on it."
    )
    story = related(
        (innermost(fact.noticed.stack), "raised" if fact.by_optimizer else "found `.grad` to be None")
    )
    return Finding("non-leaf-parameter", innermost(fact.built.stack, fact.noticed.stack), message, fix, story)


def explain_stale_optimizer(fact: StaleOptimizer) -> Finding:
    names = listed(fact.left_out)
    if fact.is_unregistered:
        message = (
            "The model keeps what is made here in a plain list or dict, where `parameters()` does not look."
        )
    elif fact.replaced:
        message = f"This line puts {names} into the model after the optimizer was built."
    else:
        message = f"Backward reaches none of this optimizer's parameters. It reaches {names}."
    message += " No optimizer holds what gets the gradient, so it never moves."
    fix = (
        "Build the optimizer once the model has its final parameters, or add them with `add_param_group`. "
        "To give a parameter a new value, `copy_` into it under `torch.no_grad()`."
    )
    if fact.is_unregistered:
        fix = "Keep them in an `nn.ModuleList`, `nn.ModuleDict` or `nn.ParameterList`."
    story = related((innermost(fact.built), "built the optimizer"), (innermost(fact.step.stack), "steps it"))
    return Finding(
        "stale-optimizer", innermost(fact.replaced, fact.built, fact.step.stack), message, fix, story
    )


def explain_uncleared(fact: Uncleared) -> Finding:
    message = (
        f"This call adds to the `.grad` of {listed(fact.names)}, which still holds the gradient that "
        "the last "
        "update used. So that gradient is applied again."
    )
    fix = (
        "Clear the gradients between each update and the next backward call, with `zero_grad()` or "
        "`.grad = None`."
    )
    story = related(
        (
            innermost(fact.earlier_step.stack),
            f"used the gradient, in iteration {fact.earlier_step.iteration}",
        ),
        (innermost(fact.step.stack), f"used the sum, in iteration {fact.step.iteration}"),
    )
    return Finding("gradients-not-cleared", innermost(fact.call.at.stack), message, fix, story)


def explain_discarded(fact: Discarded) -> Finding:
    message = "The gradients are cleared between backward and the step, so the step has nothing to apply."
    story = related(
        (innermost(fact.call.at.stack), "computes them"), (innermost(fact.step.stack), "finds none")
    )
    place = innermost(fact.cleared, fact.step.stack)
    return Finding(
        "gradients-discarded", place, message, "Clear them before backward, or after the step.", story
    )
