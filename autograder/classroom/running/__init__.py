"""Runs plans in kernels that are isolated from the grader and from each other."""
