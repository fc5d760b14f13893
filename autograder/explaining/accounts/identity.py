"""Notes on objects that do not keep them alive."""

import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, Generic, TypeVar

Value = TypeVar("Value")

_SPARE_REFERENCES = 16  # to dead keys


class ByIdentity(Generic[Value]):
    """torch.utils.weak makes a reference at each look-up: too slow for every operation's arguments."""

    def __init__(self) -> None:
        self.by_id: dict[int, Value] = {}
        self._references: dict[int, weakref.ref[Any]] = {}

    def get(self, key: object) -> Value | None:
        return self.by_id.get(id(key))

    def set(self, key: object, value: Value) -> None:
        identity = id(key)
        if identity not in self.by_id:
            if len(self._references) > 2 * len(self.by_id) + _SPARE_REFERENCES:
                self._references = {i: ref for i, ref in self._references.items() if i in self.by_id}
            # No Python code may run when a key dies: a Ctrl-C that landed there would be dropped.
            self._references[identity] = weakref.ref(key, partial(self.by_id.pop, identity))
        self.by_id[identity] = value

    def pop(self, key: object) -> Value | None:
        self._references.pop(id(key), None)
        return self.by_id.pop(id(key), None)

    @contextmanager
    def set_aside(self, keys: Sequence[object]) -> Iterator[None]:
        """Holds no reference to these during the block, and then puts their notes back."""
        notes = [(key, self.pop(key)) for key in keys]
        yield
        for key, value in notes:
            if value is not None:
                self.set(key, value)

    def items(self) -> Iterator[tuple[Any, Value]]:
        for identity, reference in list(self._references.items()):
            if (key := reference()) is not None:
                yield key, self.by_id[identity]
