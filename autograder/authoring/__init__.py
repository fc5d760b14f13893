"""Generates the notebooks from the lesson masters."""
