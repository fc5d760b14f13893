"""Finds a student's answers in whatever became of the notebook, and plans how to test them."""
