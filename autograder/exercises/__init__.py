"""The repair exercises."""
