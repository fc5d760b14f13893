"""The verbs that a notebook uses."""
