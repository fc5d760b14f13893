"""Which nodes and leaves exist, and in what state.

It never holds a node. Each gets a tag in its metadata, which dies with it, and so reports its death. A node's
state is read from PyTorch whenever the node can be reached, and kept until it can be reached again.
"""

import weakref
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

from torch import Tensor

from autograder.internals.nodes import WRAPPED, Node, Slot, leaf_of, saved_slots
from autograder.internals.operations import version_of
from autograder.measuring.graph import inputs_first, inputs_of, memory_of
from autograder.measuring.replaying.film import Moment, NodeState, Piece

_MOST_NUMBERS_SHOWN = 3


class _Tag:
    def __init__(self, number: int) -> None:
        self.number = number


@dataclass
class _Leaf:
    tensor: weakref.ref[Tensor]
    grad: object = ()  # enough to tell that `.grad` has changed
    additions: int = 0


class Ledger:
    def __init__(self, pieces: list[Piece]) -> None:
        self.pieces = pieces
        self._key = object()
        self._watches: dict[int, weakref.ref[_Tag]] = {}
        self._states: dict[int, NodeState] = {}
        self._totals: Counter[NodeState] = Counter()
        self._blocks: dict[int, list[tuple[int, int]]] = {}  # the address and size of what each node saves
        self._sizes: dict[int, Counter[int]] = {}  # by address; several nodes may save views of one block
        self._saved_bytes = 0
        self._leaves: dict[int, _Leaf] = {}
        self._leaf_numbers: dict[int, int] = {}  # by id()
        self._born: list[int] = []
        self._gone: list[int] = []
        self._changed: dict[int, NodeState] = {}
        self._added_to: set[int] = set()

    def number_of(self, node: Node) -> int | None:
        leaf = leaf_of(node)
        if leaf is not None:
            return self.number_of_leaf(leaf)
        tag = node.metadata.get(self._key)
        return tag.number if tag else None

    def number_of_leaf(self, leaf: Tensor) -> int | None:
        number = self._leaf_numbers.get(id(leaf))
        return number if number in self._leaves and self._leaves[number].tensor() is leaf else None

    def is_saved(self, tensor: Tensor) -> bool:
        return memory_of(tensor) in self._sizes

    def enter(self, top: Node) -> None:
        """Lists `top`, and whatever is new below it."""
        pending = [top]
        while pending:
            node = pending[-1]
            if self.number_of(node) is not None:
                pending.pop()
            elif new := [child for child in inputs_of(node) if self.number_of(child) is None]:
                pending += reversed(new)
            elif (leaf := leaf_of(node)) is not None:
                self.enter_leaf(leaf)
            else:
                self._enter_node(node)

    def enter_leaf(self, leaf: Tensor) -> int:
        number = self.number_of_leaf(leaf)
        if number is None:
            number = self._leaf_numbers[id(leaf)] = self._add(Piece("", is_leaf=True))
            self._leaves[number] = _Leaf(weakref.ref(leaf, partial(self._died, number)))
        return number

    def reread(self, tops: Iterable[Node]) -> None:
        for node in inputs_first(tops):
            number = self.number_of(node)
            if number is not None and self._states.get(number) in ("live", "modified"):
                self._set(number, _state_of(saved_slots(node)))

    def ran(self, number: int, keeps_graph: bool) -> None:
        """The engine frees a node's tensors just after this. `reread` confirms it when the call is over."""
        if number in self._leaves:
            self._added_to.add(number)
            leaf = self._leaves[number].tensor()
            if leaf is not None and leaf.grad is not None and leaf.grad.grad_fn is not None:
                self.enter(leaf.grad.grad_fn)
        elif not keeps_graph and self._states.get(number) in ("live", "modified"):
            self._set(number, "freed")

    def close_moment(self, moment: Moment, names: dict[int, str]) -> None:
        """Moves all that has happened into `moment`. `names` has the user's names for blocks of memory."""
        moment.born, self._born = self._born, []
        for number in moment.born:
            piece = self.pieces[number]
            blocks = self._blocks.get(number, ())
            piece.saved = tuple(
                names.get(block[0], words) for words, block in zip(piece.saved, blocks, strict=False)
            )
        while self._gone:
            moment.gone.append(number := self._gone.pop(0))
            self._leaves.pop(number, None)
            self._watches.pop(number, None)
            if number in self._states:
                self._set(number, None)
        moment.states, self._changed = self._changed, {}
        for number in self._added_to & self._leaves.keys() if moment.kind == "walk" else list(self._leaves):
            if words := self._news_of_grad(number, self._leaves[number]):
                moment.grads[number] = words
        moment.live, moment.freed = self._totals["live"] + self._totals["modified"], self._totals["freed"]
        moment.saved_bytes = self._saved_bytes

    def _died(self, number: int, _reference: object) -> None:
        self._gone.append(number)

    def _add(self, piece: Piece) -> int:
        self._born.append(len(self.pieces))
        self.pieces.append(piece)
        return self._born[-1]

    def _enter_node(self, node: Node) -> None:
        slots = saved_slots(node)
        inputs = tuple(
            dict.fromkeys(n for child in inputs_of(node) if (n := self.number_of(child)) is not None)
        )
        number = self._add(Piece(type(node).__name__, False, inputs, tuple(map(_in_words, slots))))
        node.metadata[self._key] = tag = _Tag(number)
        self._watches[number] = weakref.ref(tag, partial(self._died, number))
        self._blocks[number] = [
            (0, 0) if (t := slot.tensor) is None else (memory_of(t), t.numel() * t.element_size())
            for slot in slots
        ]
        for address, size in self._blocks[number]:
            self._count(address, size, +1)
        self._set(number, _state_of(slots))

    def _set(self, number: int, state: NodeState | None) -> None:
        before = self._states.pop(number, None)
        if before:
            self._totals[before] -= 1
        if state:
            self._states[number] = state
            self._totals[state] += 1
            if state != before:
                self._changed[number] = state
        if state in (None, "freed"):
            for address, size in self._blocks.pop(number, ()):
                self._count(address, size, -1)

    def _count(self, address: int, size: int, change: int) -> None:
        """A block counts once, at the size of the largest view of it that is saved."""
        if not address:
            return
        sizes = self._sizes.pop(address, Counter())
        self._saved_bytes -= max(sizes, default=0)
        sizes[size] += change
        if sizes := +sizes:
            self._sizes[address] = sizes
            self._saved_bytes += max(sizes)

    def _news_of_grad(self, number: int, leaf: _Leaf) -> str | None:
        tensor = leaf.tensor()
        grad = None if tensor is None or not tensor.is_leaf else tensor.grad
        signature = None if grad is None else (memory_of(grad), version_of(grad))
        was_added_to = number in self._added_to
        self._added_to.discard(number)
        if signature == leaf.grad and not was_added_to:
            return None
        leaf.grad = signature
        if grad is None or not (was_added_to or grad.any()):
            leaf.additions = 0
            return "None" if grad is None else "zero"
        leaf.additions += was_added_to
        if grad.numel() <= _MOST_NUMBERS_SHOWN and not grad.is_sparse:
            numbers = ", ".join(f"{value:.3g}" for value in grad.detach().flatten().tolist())
            return f"[{numbers}]" if grad.dim() else numbers
        return f"a sum of {leaf.additions} gradients" if leaf.additions > 1 else "filled"


def _state_of(slots: list[Slot]) -> NodeState:
    states = {slot.state for slot in slots}
    return (
        "freed"
        if "freed" in states
        else "modified"
        if "modified" in states
        else "live"
        if states
        else "empty"
    )


def _in_words(slot: Slot) -> str:
    tensor = slot.tensor
    if slot.name == "result":
        return "its result"
    if tensor is None:
        return "an inner node" if slot.name == WRAPPED else "a tensor"
    if tensor.dim() == 0 and not tensor.requires_grad and tensor.device.type == "cpu" and memory_of(tensor):
        return f"the number {tensor.item():.3g}"
    return f"a tensor {list(tensor.shape)}" if tensor.dim() else "a scalar tensor"
