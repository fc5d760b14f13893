"""Attaches a note to each graph node as it is made.

Anomaly mode asks `torch.fx.traceback.format_stack` for a list of strings for every new node, and keeps the
answer in the node's metadata. A cheaper function in its place can answer with a list that knows more.
"""

from autograder.internals.nodes import Node

_KEY = "traceback_"


def note_of(node: Node) -> object:
    return node.metadata.get(_KEY)
