"""Why a run raised nothing, from what its trace shows."""

from autograder.measuring.tracing.facts import Trace


def why_it_ran(trace: Trace) -> str:
    reasons = []
    saving = [name for name, saves in trace.ran_again.items() if saves]
    if saving:
        reasons.append(
            f"More than one backward call went through {', '.join(saving)}, and the earlier call had kept "
            "the saved tensors."
        )
    elif trace.ran_again:
        reasons.append(
            f"More than one backward call went through {', '.join(trace.ran_again)}, where nothing is "
            "saved, so there was nothing to free."
        )
    elif trace.backward_calls > 1:
        reasons.append("No operation was run by more than one backward call.")
    else:
        reasons.append("There is one backward call, through a graph that nothing has freed.")
    for place, through_data in trace.writes.items():
        if through_data:
            reasons.append(
                f"The change on {place} goes through `.data`, which autograd cannot see: if those values "
                "were saved, the gradient is silently wrong."
            )
        else:
            reasons.append(
                f"The change on {place} overwrites nothing that was already saved for a later backward call."
            )
    return " ".join(reasons)
