"""Whether the graphs that backward calls keep, or create, are needed again and let go."""

import weakref
from collections import deque
from dataclasses import dataclass

from autograder.measuring.places import Stack
from autograder.measuring.tracing.facts import Call, Fact, GradientCycle, NeedlessRetention
from autograder.measuring.tracing.hoards import ENOUGH_GRAPHS
from autograder.measuring.tracing.timeline import Birth


@dataclass
class _Retention:
    first: Call
    times: int = 0
    needed: bool = False


class Retentions:
    def __init__(self) -> None:
        self._kept: dict[Stack, _Retention] = {}
        self._created: dict[Stack, deque[tuple[int, list[weakref.ref[Birth]]]]] = {}
        self._cycles: dict[Stack, GradientCycle] = {}

    def kept(self, call: Call) -> None:
        self._kept.setdefault(call.at.stack[:1], _Retention(call)).times += 1

    def is_unproven(self, call: Call) -> bool:
        retention = self._kept.get(call.at.stack[:1])
        return retention is not None and not retention.needed

    def needed(self, call: Call) -> None:
        if retention := self._kept.get(call.at.stack[:1]):
            retention.needed = True

    def wrote_gradient_graphs(self, call: Call, gradients: list[Birth], nodes: int) -> None:
        key = call.at.stack[:1]
        recent = self._created.setdefault(key, deque(maxlen=4 * ENOUGH_GRAPHS))
        if not recent or recent[-1][0] != call.at.iteration:
            recent.append((call.at.iteration, [weakref.ref(birth) for birth in gradients]))
        alive = sum(any(reference() is not None for reference in references) for _, references in recent)
        if alive >= ENOUGH_GRAPHS:
            first = self._cycles[key].call if key in self._cycles else call
            self._cycles[key] = GradientCycle(first, alive, nodes)

    def facts(self) -> list[Fact]:
        needless = [
            NeedlessRetention(retention.first, retention.times)
            for retention in self._kept.values()
            if retention.times > 1 and not retention.needed
        ]
        return [*self._cycles.values(), *needless]
