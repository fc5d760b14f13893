"""Grades a class.

A submission passes through `intake` (files to cells), `recovery` (cells to a plan), `running` (the plan to
outputs), `scoring`, `gradebook` and `reports`. `batch` drives them. Only `running.kernel` imports torch.
"""
