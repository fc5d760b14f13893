"""`autograder drill`: fresh prediction puzzles."""

import argparse
import random
from contextlib import suppress
from typing import Literal

from autograder.cli.common import Commands, add_json_option, positive, write_json
from autograder.console import say


def register(commands: Commands) -> None:
    summary = "predict whether fresh short programs raise an error"
    parser = commands.add_parser(
        "drill", help=summary, description=f"{summary}; with --json, it asks nothing"
    )
    parser.add_argument("--seed", type=int, metavar="N", help="the same seed deals the same puzzles")
    parser.add_argument("--count", type=positive, default=10, metavar="K", help="how many (default: 10)")
    add_json_option(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    from autograder.drills.practice import Practice
    from autograder.drills.puzzles import reason_for
    from autograder.showing.drill import answer_text, question_text, score_text

    seed = random.SystemRandom().randrange(100_000) if arguments.seed is None else arguments.seed
    practice = Practice(seed)
    if arguments.json:
        puzzles = [practice.deal() for _ in range(arguments.count)]
        write_json(arguments.json, [{"code": puzzle.code, "outcome": puzzle.outcome} for puzzle in puzzles])
        return 0
    with suppress(EOFError, KeyboardInterrupt):
        for number in range(1, arguments.count + 1):
            puzzle = practice.deal()
            say(question_text(puzzle, number, arguments.count))
            guess = _ask()
            if guess is None:
                break
            say(f"\n{answer_text(puzzle, practice.answer(puzzle, guess), reason_for(puzzle))}\n")
    say(f"\n{score_text(practice, seed)}")
    return 0


def _ask() -> Literal["success", "error"] | None:
    while True:
        match input("[e]rror, [s]uccess or [q]uit: ").strip().lower():
            case "e" | "error":
                return "error"
            case "s" | "success":
                return "success"
            case "q" | "quit":
                return None
