"""Checks the autograd engine that a learner writes in lesson 12."""
