"""Follows the backward calls that a CUDA graph repeats with no Python."""

import gc
import weakref
from types import FrameType

from torch.cuda import CUDAGraph

from autograder.explaining.accounts.gaps import REPLAYED
from autograder.explaining.accounts.nodes import Call
from autograder.explaining.accounts.records import Leaf
from autograder.explaining.accounts.run import Run
from autograder.explaining.routine import Routine


class Captures:
    """A replay refills `.grad` and leaves its version as it is. The next step has something to apply."""

    def __init__(self, run: Run, routine: Routine) -> None:
        self._run, self._routine = run, routine
        self._began_at = 0
        self._holds_collector = False
        # For each graph and leaf: the captured call, and whether a captured update applies it.
        self._fed: weakref.WeakKeyDictionary[CUDAGraph, dict[Leaf, tuple[Call, bool]]]
        self._fed = weakref.WeakKeyDictionary()

    def began(self, _graph: CUDAGraph, _caller: FrameType) -> None:
        self._routine.wake()
        self._began_at = self._run.timeline.clock
        # The watch's own objects would set off a collection. One that frees an old graph ruins the capture.
        self._holds_collector |= gc.isenabled()
        gc.disable()

    def release_collector(self) -> None:
        if self._holds_collector:
            self._holds_collector = False
            gc.enable()

    def ended(self, graph: CUDAGraph, _caller: FrameType) -> None:
        self.release_collector()
        self._fed[graph] = {
            leaf: (leaf.fed_by, not leaf.waiting)
            for _, leaf in self._run.gradients.leaves.items()
            if leaf.fed_by and leaf.fed_by.at.clock > self._began_at
        }

    def replayed(self, graph: CUDAGraph, _caller: FrameType) -> None:
        gradients = self._run.gradients
        self._run.gaps.add(REPLAYED)
        if fed := self._fed.get(graph):
            for tensor, leaf in gradients.leaves.items():
                if leaf in fed:
                    gradients.replayed(leaf, tensor, *fed[leaf])
