"""Checked tasks whose answer is not a training loop."""
