"""The checks on how a loop ended, and on its backward calls."""

from autograder.exercises.base import Check
from autograder.measuring.backward_calls import BackwardCall
from autograder.measuring.recorder import Recording

RETENTION = "no retention"
_KEPT = "kept its graph, as retain_graph=True does. Change the loop so that backward walks each graph once."


def judge_run(recording: Recording, per_pass: int) -> Check:
    """`per_pass` optimizer steps make one pass of the loop, which the lessons call a step."""
    fault = _why_it_did_not_run(recording, per_pass)
    return Check("runs", not fault, fault or "It returns, and no backward call raised.")


def _why_it_did_not_run(recording: Recording, per_pass: int) -> str | None:
    if recording.stopped:
        return f"The loop did not end, and was stopped {recording.stopped}."
    if failure := recording.failure:
        return f"At step {len(recording.steps) // per_pass}, {failure.where} raised {failure}"
    for call in recording.calls:
        if call.failure:
            where = f"At step {call.step // per_pass}, {call.place.quoted}"
            return f"{where} raised, and the error was swallowed. {call.failure}"
    return None


def judge_retention(recording: Recording, per_pass: int, needs_higher_derivative: bool) -> Check:
    needed_at = {call.place for call in recording.calls if call.differentiated_again}

    def fault_of(call: BackwardCall) -> str | None:
        if not call.created_graph:
            return _KEPT if call.kept_graph else None
        after_last_step = call.step == len(recording.steps)
        if after_last_step and recording.steps and recording.finished:
            return None  # a final report: no training is left to use the graph
        if not needs_higher_derivative:
            return "used create_graph=True, which keeps the graph. This loss needs no higher derivative."
        is_shared_helper = call.place in needed_at and not call.for_weights  # training and a report call it
        # In a loop that broke off, the call that would have differentiated the result may not have come.
        if call.differentiated_again or is_shared_helper or (after_last_step and not recording.finished):
            return None
        return "used create_graph=True, which keeps the graph, but its result is never differentiated."

    for call in recording.calls:
        if fault := fault_of(call):
            return Check(RETENTION, False, f"At step {call.step // per_pass}, {call.place.quoted} {fault}")
    return Check(RETENTION, True, "No backward call kept a graph without need.")
