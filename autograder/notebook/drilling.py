"""`drill`: fresh prediction puzzles, with buttons."""

import random
from html import escape

from IPython.display import display
from ipywidgets import HTML, Button, HBox, VBox

from autograder.console import in_notebook
from autograder.drills.practice import Practice
from autograder.drills.puzzles import Outcome, reason_for
from autograder.errors import UsageError
from autograder.showing.drill import answer_html, question_html, score_text


class Drill:
    def __init__(self, seed: int, count: int) -> None:
        self._seed, self._count = seed, count
        self._practice = Practice(seed)
        self.question, self.feedback = HTML(), HTML()
        self.error, self.success = Button(description="Error"), Button(description="Success")
        self.next = Button(description="Next", button_style="primary")
        self.error.on_click(lambda _: self._answer("error"))
        self.success.on_click(lambda _: self._answer("success"))
        self.next.on_click(lambda _: self._ask())
        self.widget = VBox([self.question, HBox([self.error, self.success, self.next]), self.feedback])
        self._ask()

    def _ask(self) -> None:
        if self.next.disabled:  # a second click that was already on its way
            return
        self.puzzle = self._practice.deal()
        self.question.value = question_html(self.puzzle, self._practice.answered + 1, self._count)
        self.feedback.value = ""
        self.error.disabled = self.success.disabled = False
        self.next.disabled = True

    def _answer(self, guess: Outcome) -> None:
        if self.error.disabled:
            return
        self.error.disabled = self.success.disabled = True
        html = answer_html(self.puzzle, self._practice.answer(self.puzzle, guess), reason_for(self.puzzle))
        is_over = self._practice.answered == self._count
        if is_over:
            html += f"<p><b>{escape(score_text(self._practice, self._seed))}</b></p>"
        self.feedback.value, self.next.disabled = html, is_over


def drill(seed: int | None = None, count: int = 10) -> None:
    """Asks whether each of `count` fresh programs raises. Ideas that you miss come back more often."""
    if type(count) is not int or count < 1:
        raise UsageError(f"count must be a whole number of 1 or more, not {count!r}")
    if seed is not None and type(seed) is not int:
        raise UsageError(f"seed must be a whole number, not {seed!r}")
    if not in_notebook():
        raise UsageError("drill() needs a notebook for its buttons. In a terminal, run `autograder drill`.")
    display(Drill(random.SystemRandom().randrange(100_000) if seed is None else seed, count).widget)
