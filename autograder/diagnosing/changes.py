"""What changed a tensor in place."""

from autograder.diagnosing.findings import Finding, innermost, related
from autograder.measuring.tracing.facts import LeafWrite, Overwrite


def explain_overwrite(fact: Overwrite) -> Finding:
    write, call = fact.write, fact.call.at
    changer = innermost(write.at.stack if write else ())
    story = related(
        (innermost(fact.saved.stack), f"saved it, in iteration {fact.saved.iteration}"),
        (changer, f"changed it, in iteration {write and write.at.iteration}"),
        (innermost(call.stack), f"raised, in iteration {call.iteration}"),
    )
    saved = f"{fact.tensor}, which {fact.operation} had saved for backward"
    if write is None or not write.at.stack:
        message = f"Something that was not watched made an in-place change to {saved}."
        fix = "Give this operation a `.clone()` of the tensor, or make the change after the backward call."
        return Finding("modified-in-place", innermost(fact.saved.stack, call.stack), message, fix, story)
    if write.by_optimizer:
        message = f"This step changed {saved}. A later backward call needs the values from before the step."
        fix = (
            "Should the later loss see the updated weights? If so, run its forward pass again after "
            "this step. "
            "If it should not reach these weights at all, detach what it takes from them."
        )
        return Finding("step-before-backward", changer, message, fix, story)
    if write.module_built:
        message = f"A layer made here with `inplace=True` overwrote {saved}."
        return Finding(
            "modified-in-place", innermost(write.module_built), message, "Drop `inplace=True`.", story
        )
    fix = (
        "Make a new tensor instead (`y = y + x` for `y += x`; `torch.stack` or `torch.where` for "
        "assignment to "
        "a slice), or change a `.clone()`, or make the change after the backward call."
    )
    return Finding("modified-in-place", changer, f"This line made an in-place change to {saved}.", fix, story)


def explain_leaf_write(fact: LeafWrite) -> Finding:
    message = "This line changes, in place, a leaf that requires grad, while autograd is recording."
    fix = (
        "Is this an update or an initial value? Then do it under `torch.no_grad()`. "
        "If it is part of the computation, work on a `.clone()`."
    )
    return Finding("leaf-changed-in-place", innermost(fact.at.stack), message, fix)
