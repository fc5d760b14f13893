"""Deals puzzles, and deals more of the ideas that were missed."""

from collections import Counter
from random import Random

from autograder.drills.programs import IDEAS, write_program
from autograder.drills.puzzles import Outcome, Puzzle, outcome_of

_AFTER_A_MISS = 3.0
_MOST_WEIGHT = 9.0
_TRIES = 60


class Practice:
    def __init__(self, seed: int) -> None:
        self._random = Random(seed)
        self._weights = dict.fromkeys(IDEAS, 1.0)
        self._seen: set[str] = set()
        self.answered = 0
        self.missed: Counter[str] = Counter()

    @property
    def right(self) -> int:
        return self.answered - self.missed.total()

    def deal(self) -> Puzzle:
        (idea,) = self._random.choices(list(self._weights), list(self._weights.values()))
        # A coin picks the outcome, so that neither the idea nor the earlier answers give it away.
        wanted: Outcome = self._random.choice(["success", "error"])
        tries = 0
        while True:
            code = write_program(idea, self._random)
            tries += 1
            if (code not in self._seen or tries > _TRIES) and outcome_of(code) == wanted:
                self._seen.add(code)
                return Puzzle(idea, code, wanted)

    def answer(self, puzzle: Puzzle, guess: Outcome) -> bool:
        is_right = guess == puzzle.outcome
        weight = self._weights[puzzle.idea]
        self._weights[puzzle.idea] = (
            max(weight / 2, 1) if is_right else min(weight * _AFTER_A_MISS, _MOST_WEIGHT)
        )
        self.answered += 1
        if not is_right:
            self.missed[puzzle.idea] += 1
        return is_right
