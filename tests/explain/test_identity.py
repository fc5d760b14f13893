"""Notes by identity go with their objects, unnoticed by the program."""

import sys

import torch

from autograder.explaining.accounts.identity import ByIdentity


def test_no_python_code_runs_when_a_key_dies():
    """Python drops an exception that is raised there, so a Ctrl-C would be lost."""
    notes, tensor, entered = ByIdentity(), torch.ones(1), []
    notes.set(tensor, "note")
    sys.setprofile(lambda frame, event, _: entered.append(frame.f_code.co_name) if event == "call" else None)
    del tensor
    sys.setprofile(None)
    assert (entered, notes.by_id, list(notes.items())) == ([], {}, [])


def test_dead_keys_leave_nothing_that_grows():
    notes, kept = ByIdentity(), torch.ones(1)
    notes.set(kept, "kept")
    tensors = [torch.ones(1) for _ in range(1000)]  # all at once, so that no address is used twice
    while tensors:
        notes.set(tensors.pop(), "gone")
    assert [note for _, note in notes.items()] == ["kept"]
    assert len(notes._references) < 50
