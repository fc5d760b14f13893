"""`Embedding.from_pretrained` freezes its table unless it is told not to."""

from collections.abc import Iterable, Sequence

from torch import Tensor

from autograder.explaining.accounts.records import Leaf
from autograder.explaining.accounts.run import Run
from autograder.explaining.accounts.timeline import Site
from autograder.explaining.families.cuts import NO_GRAPH
from autograder.explaining.family import Family
from autograder.explaining.findings import Finding, Related
from autograder.explaining.source import arguments_of


class FixedTables(Family):
    """Word vectors are often meant to stay fixed. Values that required grad until then are not."""

    def __init__(self, run: Run) -> None:
        super().__init__(run)
        self._tables: dict[Site, tuple[Leaf, bool]] = {}  # and whether its values required grad

    def frozen_parameter_made(self, source: Tensor, leaf: Leaf) -> None:
        site = self.run.timeline.site()
        given = arguments_of(site.place, "from_pretrained") if site.stack and not site.in_library else None
        if given and len(leaf.shape) == 2 and given.isdisjoint(("1", "freeze", "**")):
            self._tables[site] = leaf, source.requires_grad

    def finish(self, found: Sequence[Finding], crashed: bool) -> Iterable[Finding]:
        for site, was_to_learn in self._still_frozen() if not found else ():
            if was_to_learn:
                yield NO_GRAPH.at(
                    site.place,
                    "`from_pretrained` freezes its table by default. These values required grad, and from "
                    "here on they do not learn.",
                    "Pass `freeze=False`. If the table is meant to stay fixed, say so with `freeze=True`.",
                    unless="the table is meant to stay fixed",
                )

    def assumptions(self) -> Iterable[Related]:
        note = "freezes its table, as `from_pretrained` does by default"
        return (Related(site.place, note) for site, _ in self._still_frozen())

    def _still_frozen(self) -> list[tuple[Site, bool]]:
        """A line that sets the flag, either way, has made the choice."""
        tables = self._tables.items() if self.run.gradients.steps else ()
        return [(site, learned) for site, (leaf, learned) in tables if not (leaf.marked or leaf.frozen_at)]
