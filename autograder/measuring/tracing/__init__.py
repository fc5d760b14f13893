"""Follows any run: where each node was built, what passed through it, and what became of it."""
