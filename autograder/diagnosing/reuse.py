"""Why a backward call reached a piece of an earlier graph."""

from autograder.diagnosing.findings import Finding, Related, innermost, listed, parting, related
from autograder.measuring.places import Place
from autograder.measuring.tracing.facts import Call, Reuse

_SHOULD_IT_LEARN = (
    "Should this part learn? If so, compute it inside the loop, so that every step has a graph of its own. "
    "If not, compute it under `torch.no_grad()`, or detach it."
)


def explain_reuse(reuse: Reuse) -> Finding | None:
    if reuse.outcome == "ran" and not (reuse.changed_leaves or reuse.saves):
        return _lost_parameter(reuse) if reuse.lost_parameter else None
    holder, earlier = reuse.holder, reuse.earlier
    if reuse.outcome == "ran" and not reuse.changed_leaves and not (earlier and earlier.accumulates):
        return None  # only autograd.grad goes through it, as when a loss differentiates by a fixed input
    if reuse.feeds_gradient and earlier:
        is_label = reuse.has_new_forward and not reuse.has_weights
        return _spent_target(reuse) if is_label else _freed_by_inner_gradient(reuse, earlier)
    if reuse.is_summed_loss:
        return _accumulator(reuse)
    if reuse.outcome == "freed" and earlier and not reuse.built_again:
        same_iteration = earlier.at.iteration == reuse.call.at.iteration
        stepped_between = earlier.updates < reuse.call.updates
        if same_iteration and stepped_between and not reuse.changed_leaves and reuse.first_used:
            return _missing_detach(reuse, earlier)
        if same_iteration and stepped_between and reuse.used and reuse.changed_leaves:
            return _shared_across_a_step(reuse, parting(reuse.used.stack, reuse.call.at.stack))
        if same_iteration or not (stepped_between or reuse.has_new_forward):
            return _shared(reuse, earlier)
    if reuse.built_again:
        return _buffer(reuse) if holder and holder.is_added_to else _carried(reuse)
    return _built_once(reuse)


def explain_kept(reuse: Reuse) -> Finding:
    """Why a loop needs its `retain_graph`."""
    message = (
        f"The graph of {_name(reuse)} is built here, and more than one backward call goes through it. "
        "That is why the loop needs `retain_graph=True`: without it, the first call would free that graph."
    )
    fix = "Sum the losses and call backward once, or build the graph again before each call."
    story = related(
        (innermost(reuse.earlier.at.stack if reuse.earlier else ()), "goes through it, and keeps it"),
        (reuse.used and innermost(reuse.used.stack), "uses it again"),
        (innermost(reuse.call.at.stack), "goes through it again"),
    )
    return Finding("shared-graph", _kept_at(reuse), message, fix, story)


def _name(reuse: Reuse) -> str:
    return f"`{reuse.holder.name}`" if reuse.holder and reuse.holder.name else "a tensor"


def _kept_at(reuse: Reuse) -> Place:
    if reuse.holder and reuse.holder.stored_at:
        return reuse.holder.stored_at
    if constructor := next((p for p in reuse.built.stack if p.function.endswith(".__init__")), None):
        return constructor
    user = reuse.used or reuse.call.at
    return parting(reuse.built.stack, user.stack) if reuse.built.stack else innermost(user.stack)


def _what_happened(reuse: Reuse) -> str:
    again = f"the one in iteration {reuse.call.at.iteration}"
    if reuse.earlier is None and reuse.outcome == "freed":
        return "An earlier backward call had freed that graph's saved tensors."
    if reuse.outcome == "modified":
        return f"The backward call in iteration {reuse.call.at.iteration} goes back into that old graph."
    first = f"The backward call in iteration {reuse.earlier.at.iteration if reuse.earlier else 0}"
    if reuse.outcome == "freed":
        if reuse.earlier and reuse.earlier.at.iteration == reuse.call.at.iteration:
            again = "a later one"
        return f"{first} freed that graph's saved tensors, and {again} needs them."
    why = "it was kept, so there is no error" if reuse.saves else "it saves nothing, so there is no error"
    return f"{first} went through that graph, and {again} goes through it again: {why}."


def _story(reuse: Reuse, *more: tuple[Place | None, str]) -> tuple[Related, ...]:
    earlier, used, call = reuse.earlier, reuse.used, reuse.call
    verb = "freed" if reuse.outcome == "freed" else "kept" if earlier and earlier.keeps_graph else "ran"
    ending = "ran it again" if reuse.outcome == "ran" else "raised"
    return related(
        (innermost(reuse.saved.stack), f"built it, in iteration {reuse.saved.iteration}"),
        *more,
        (
            innermost(earlier.at.stack if earlier else ()),
            f"{verb} it, in iteration {earlier and earlier.at.iteration}",
        ),
        (used and innermost(used.stack), f"used it again, in iteration {call.at.iteration}"),
        (innermost(call.at.stack), f"{ending}, in iteration {call.at.iteration}"),
    )


def _built_once(reuse: Reuse) -> Finding:
    is_attribute = bool(reuse.holder and reuse.holder.is_attribute and not reuse.holder.is_added_to)
    place = _kept_at(reuse)
    if not is_attribute and reuse.saved.stack and reuse.saved.stack != reuse.built.stack:
        # The later lines only rearrange what this one computed.
        place = parting(reuse.saved.stack, reuse.built.stack)
    when = "once" if reuse.built.stack else "before the part that was watched"
    message = f"The graph of {_name(reuse)} was built {when}, and is used again. {_what_happened(reuse)}"
    if reuse.outcome != "freed" and reuse.changed_leaves:
        message += f" Its value is stale too: it predates the updates to {listed(reuse.changed_leaves)}."
    kind, fix = "built-once", _SHOULD_IT_LEARN
    if is_attribute:
        kind, fix = "cached-on-module", fix.replace("inside the loop", "in `forward` from the parameters")
    if reuse.outcome == "ran" and reuse.changed_leaves:
        kind = "stale-value"
    return Finding(kind, place, message, fix + _drop_retention(reuse), _story(reuse))


def _spent_target(reuse: Reuse) -> Finding:
    message = (
        f"{_name(reuse)} goes into the loss with its graph, though no weight went into making it. "
        "An earlier derivative has already freed that graph."
    )
    fix = "It is data: detach it once that derivative has been taken."
    return Finding("built-once", _kept_at(reuse), message, fix, _story(reuse))


def _carried(reuse: Reuse) -> Finding:
    message = (
        f"The graph of {_name(reuse)} was built in iteration {reuse.built.iteration}, and came along "
        "with its "
        f"value into iteration {reuse.call.at.iteration}. {_what_happened(reuse)}"
    )
    fix = (
        "Should the value carry on to the next step? If so, keep its `.detach()` once each step is done, so "
        "that gradients stop there. If the steps are independent, start each from a fresh state."
    )
    return Finding("carried-state", _kept_at(reuse), message, fix + _drop_retention(reuse), _story(reuse))


def _buffer(reuse: Reuse) -> Finding:
    message = (
        f"{_name(reuse)} still holds a tensor from iteration {reuse.built.iteration}, with its graph, and it "
        f"goes into a later loss. {_what_happened(reuse)}"
    )
    fix = "Empty it after each update. If old entries are meant to stay, store them detached."
    return Finding(
        "buffer-not-cleared", _kept_at(reuse), message, fix + _drop_retention(reuse), _story(reuse)
    )


def _accumulator(reuse: Reuse) -> Finding:
    place = innermost(reuse.used.stack if reuse.used else (), reuse.call.at.stack)
    message = f"This line adds to a loss that has already been backpropagated. {_what_happened(reuse)}"
    fix = "Start the sum again from zero after each backward call. For a total to report, add `.item()`s."
    return Finding("accumulator-not-reset", place, message, fix + _drop_retention(reuse), _story(reuse))


def _shared(reuse: Reuse, earlier: Call) -> Finding:
    message = "This call freed the saved tensors of a graph that a later call goes through again."
    fix = (
        "If one loss needs only the value of the shared part, detach it there. "
        "If each call is a step of its own, build the graph again before each. If the gradients are only to "
        "be added up, sum the losses and call backward once. If you need them apart, from one forward "
        "pass, give `retain_graph=True` to every call but the last."
    )
    return Finding("shared-graph", innermost(earlier.at.stack), message, fix, _story(reuse))


def _missing_detach(reuse: Reuse, earlier: Call) -> Finding:
    place = parting(reuse.first_used, earlier.at.stack)
    message = (
        f"This line takes {_name(reuse)} with its graph. The first backward call went through that graph and "
        "freed it, though the step that followed updated nothing in it. The second call needs it."
    )
    fix = "Detach it here, for the first loss only. Use the attached tensor for the second loss."
    return Finding("missing-detach", place, message, fix, _story(reuse, (place, "put it in the first loss")))


def _shared_across_a_step(reuse: Reuse, place: Place) -> Finding:
    message = (
        f"This line takes {_name(reuse)} with its graph into a second loss. The first loss's backward "
        "call has "
        f"freed that graph by then, and a step has updated {listed(reuse.changed_leaves)}."
    )
    fix = (
        "Should the second loss train the shared part? If so, sum the losses and call backward once, "
        "or run the "
        "forward pass again after the step. If not, detach the tensor here."
    )
    return Finding("shared-graph", place, message, fix, _story(reuse))


def _freed_by_inner_gradient(reuse: Reuse, earlier: Call) -> Finding:
    message = (
        "This call's result is part of the loss, but it was taken without `create_graph=True`. So the result "
        "has no graph, and the call freed the graph that the loss still needs."
    )
    fix = (
        "Should the loss train through this derivative? If so, pass `create_graph=True`. "
        "If it is meant as a constant, pass `retain_graph=True`."
    )
    return Finding("missing-create-graph", innermost(earlier.at.stack), message, fix, _story(reuse))


def _lost_parameter(reuse: Reuse) -> Finding:
    message = (
        f"{_name(reuse)} is the result of an operation on a leaf, and not the leaf itself. No module "
        "or optimizer holds the leaf, so its gradient is computed and it never moves."
    )
    fix = "Make the tensor first, with its dtype, device and shape, and wrap it in `nn.Parameter` last."
    story = related((reuse.used and innermost(reuse.used.stack), "uses it"))
    return Finding("non-leaf-parameter", _kept_at(reuse), message, fix, story)


def _drop_retention(reuse: Reuse) -> str:
    earlier = reuse.earlier
    return (
        " Then drop `retain_graph`." if earlier and earlier.keeps_graph and not earlier.creates_graph else ""
    )
