"""`drill`: fresh prediction puzzles, with buttons."""

import random
from collections.abc import Callable
from html import escape

from IPython.display import display
from ipywidgets import HTML, Button, HBox, VBox

from autograder.console import in_notebook
from autograder.drills.practice import Practice
from autograder.drills.puzzles import Outcome, reason_for
from autograder.errors import UsageError
from autograder.showing.drill import answer_html, question_html, score_text

_CAN_FOCUS = hasattr(Button, "focus")  # from ipywidgets 8 on


class Drill:
    def __init__(self, seed: int, count: int) -> None:
        self._count = count
        self.question, self.feedback = HTML(), HTML()
        self.error, self.success = Button(description="Error"), Button(description="Success")
        self.next = Button(description="Next")
        self.again = Button(description="New puzzles")
        self.error.on_click(lambda button: self._go_on(button, lambda: self._answer("error")))
        self.success.on_click(lambda button: self._go_on(button, lambda: self._answer("success")))
        self.next.on_click(lambda button: self._go_on(button, self._ask))
        self.again.on_click(lambda button: self._go_on(button, lambda: self._begin(self._seed + 1)))
        self._buttons = [self.error, self.success, self.next, self.again]
        self.widget = VBox([self.question, HBox(self._buttons), self.feedback])
        self._begin(seed)

    def _begin(self, seed: int) -> None:
        self._seed, self._practice = seed, Practice(seed)
        self._ask()

    def _go_on(self, pressed: Button, action: Callable[[], None]) -> None:
        if pressed in self._offered:  # or else it is a second click that was already on its way
            action()
            self._focus()

    def _ask(self) -> None:
        self.puzzle = self._practice.deal()
        self.question.value = question_html(self.puzzle, self._practice.answered + 1, self._count)
        self.feedback.value = ""
        self._offer(self.error, self.success)

    def _answer(self, guess: Outcome) -> None:
        html = answer_html(self.puzzle, self._practice.answer(self.puzzle, guess), reason_for(self.puzzle))
        is_over = self._practice.answered == self._count
        if is_over:
            html += f"<p><b>{escape(score_text(self._practice, self._seed))}</b></p>"
        self.feedback.value = html
        self._offer(self.again if is_over else self.next)

    def _offer(self, *offered: Button) -> None:
        self._offered = offered
        self.again.layout.display = None if self.again in offered else "none"
        for button in self._buttons:
            # A disabled button drops the focus. Where that cannot be moved on, it is only grey.
            button.disabled = _CAN_FOCUS and button not in offered
            button.button_style = "primary" if button in offered else ""

    def _focus(self) -> None:
        if _CAN_FOCUS:
            self._offered[0].focus()


def drill(seed: int | None = None, count: int = 10) -> None:
    """Asks whether each of `count` fresh programs raises. Ideas that you miss come back more often."""
    if type(count) is not int or count < 1:
        raise UsageError(f"count must be a whole number of 1 or more, not {count!r}")
    if seed is not None and type(seed) is not int:
        raise UsageError(f"seed must be a whole number, not {seed!r}")
    if not in_notebook():
        raise UsageError("drill() needs a notebook for its buttons. In a terminal, run `autograder drill`.")
    display(Drill(random.SystemRandom().randrange(100_000) if seed is None else seed, count).widget)
