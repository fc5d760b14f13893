"""The checks on how a loop ended, and on its backward calls."""

from autograder.exercises.base import Check
from autograder.measuring.backward_calls import BackwardCall
from autograder.measuring.recorder import Recording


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
    # In a loop that broke off, the call that would have differentiated a result again may not have come.
    unfinished = len(recording.steps) if recording.failure or recording.stopped else None
    for call in recording.calls:
        if fault := _retention(call, needs_higher_derivative, cut_short=call.step == unfinished):
            return Check(
                "no retention", False, f"At step {call.step // per_pass}, {call.place.quoted} {fault}"
            )
    return Check("no retention", True, "No backward call kept a graph without need.")


def _retention(call: BackwardCall, needs_higher_derivative: bool, cut_short: bool) -> str | None:
    if not call.created_graph:
        return "kept its graph, as retain_graph=True does. Do without that." if call.kept_graph else None
    if not needs_higher_derivative:
        return "used create_graph=True, which keeps the graph. This loss needs no higher derivative."
    if not (call.differentiated_again or cut_short):
        return "used create_graph=True, which keeps the graph, but its result is never differentiated."
    return None
