"""Counts a run's iterations, and stamps each new node with its line and iteration."""

import sys
from dataclasses import dataclass
from itertools import islice
from types import CodeType, FrameType
from typing import Any

from autograder.internals.births import attach_note, note_of
from autograder.internals.nodes import Node
from autograder.measuring.places import Stack, place_at, user_frames
from autograder.measuring.tracing.facts import Call, Event


@dataclass(eq=False, slots=True)
class Site:
    """One line, reached through one chain of calls."""

    stack: Stack
    first_clock: int = -1
    iteration: int = -1  # in which it last ran
    backpropagated: bool = False


@dataclass(eq=False, slots=True)
class _Spot:
    """One expression in a site's line."""

    site: Site
    clock: int = -1
    iteration: int = -1


class Birth(list[str]):
    """A node's history. It lives in the node's metadata, and dies with it."""

    site: Site
    iteration: int
    clock: int
    token: object
    passed: Call | None = None  # the last backward call through the node
    freed_by: Call | None = None
    freed_earlier = False  # before tracing began
    was_root = False
    consumer: Site | None = None
    constants: tuple[Any, ...] = ()  # the cuts whose values it took as plain numbers
    watchers: tuple[Any, ...] = ()  # each has `.used`, which a backward call through the node sets

    @property
    def stack(self) -> Stack:
        return self.site.stack

    @property
    def event(self) -> Event:
        return Event(self.site.stack, self.iteration, self.clock)


class Timeline:
    """An iteration begins when code that ran before the last backward call or step runs again."""

    def __init__(self, outermost: FrameType) -> None:
        self.outermost: FrameType | None = outermost
        self.iteration = 0
        self.clock = 0
        self.updates = 0
        self.sites: dict[Stack, Site] = {}
        self.nowhere = Site(())
        self._closed_at = -1
        self._closed_by: Stack = ()
        self._opened_by = 0
        self._spots: dict[object, _Spot] = {}
        self._by_key: dict[tuple[int, ...], _Spot] = {}
        self._codes: list[CodeType] = []  # the keys use their ids
        self._token = object()

    def frames(self) -> list[FrameType]:
        return user_frames(sys._getframe(1), self.outermost)

    def site(self, frame: FrameType | None = None) -> Site:
        return self._spot(frame or sys._getframe(1)).site

    def _spot(self, frame: FrameType) -> _Spot:
        frames = user_frames(frame, self.outermost)
        key = tuple([part for frame in frames for part in (id(frame.f_code), frame.f_lasti)])
        spot = self._by_key.get(key)
        if spot is None:
            self._codes += [frame.f_code for frame in frames]
            stack = tuple(place_at(frame.f_code, frame.f_lineno or 0) for frame in frames)
            site = self.sites.setdefault(stack, Site(stack))
            # A call's instruction changes once Python has specialised it; its columns do not.
            columns = tuple(next(islice(f.f_code.co_positions(), f.f_lasti // 2, None)) for f in frames)
            spot = self._by_key[key] = self._spots.setdefault((site, columns), _Spot(site))
        return spot

    def now(self) -> Event:
        self.clock += 1
        return Event(self.site().stack, self.iteration, self.clock)

    def visit(self) -> Site:
        spot = self._spot(sys._getframe(1))
        site = spot.site
        self.clock += 1
        if site.first_clock < 0:
            site.first_clock = self.clock
            # A branch that the first pass skipped can be the first thing that the second one runs.
            if self._closed_at >= 0 and _stands_above(site.stack, self._closed_by):
                self.iteration += 1
                self._closed_at = -1
        elif 0 <= spot.clock <= self._closed_at and (
            spot.iteration == self.iteration or site.first_clock <= self._opened_by
        ):
            self.iteration += 1
            self._closed_at, self._opened_by = -1, site.first_clock
        spot.clock = self.clock
        spot.iteration = site.iteration = self.iteration
        return site

    def close_iteration(self) -> None:
        self._closed_at, self._closed_by = self.clock, self.site().stack

    def new_birth(self) -> Birth:
        site = self.visit()
        return self._birth(site, self.iteration, self.clock)

    def birth_of(self, node: Node) -> Birth | None:
        note = note_of(node)
        return note if type(note) is Birth and note.token is self._token else None

    def adopt(self, node: Node, at: Event | None) -> Birth:
        """For a node that was made unseen: during the backward call `at`, or before tracing began."""
        earlier = note_of(node)
        if at is not None:
            birth = self._birth(self.sites.get(at.stack, self.nowhere), at.iteration, self.clock)
        else:
            birth = self._birth(Site(earlier.stack) if type(earlier) is Birth else self.nowhere, 0, 0)
        attach_note(node, birth)
        return birth

    def history(self, node: Node) -> Birth:
        birth = self.birth_of(node)
        return self.adopt(node, None) if birth is None else birth

    def live_nodes(self) -> int:
        # Every birth refers to the token, so this costs nothing when a node dies.
        return sys.getrefcount(self._token) - 2

    def _birth(self, site: Site, iteration: int, clock: int) -> Birth:
        birth = Birth()
        birth.site, birth.iteration, birth.clock, birth.token = site, iteration, clock, self._token
        return birth


def _stands_above(stack: Stack, other: Stack) -> bool:
    """Whether a loop must have gone back to get from `other` to `stack`."""
    for place, twin in zip(reversed(stack), reversed(other), strict=False):
        if place != twin:
            return (place.file, place.function) == (twin.file, twin.function) and place.line < twin.line
    return False
