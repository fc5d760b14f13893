"""The `autograder` command.

Each command's module has `register(commands)` and imports its heavy parts only when it runs.
"""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from autograder.errors import Interrupted, UsageError

COMMANDS = (
    "start",
    "progress",
    "drill",
    "check",
    "explain",
    "replay",
    "cases",
    "grade",
    "adjust",
    "handout",
    "gradescope",
    "exam",
    "quiz",
    "new",
    "build",
    "prove",
)


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="autograder",
        description="Backward Twice: learn how long a PyTorch autograd graph lives.",
        epilog="Exit status: 0 fine, 1 failed or faults found, 2 wrong usage or unreadable input.",
    )
    parser.set_defaults(owns_process=argv is None)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name in COMMANDS:
        import_module(f"autograder.cli.{name}").register(commands)
    arguments, unknown = parser.parse_known_args(argv)
    if unknown:
        hint = ". Put the program's own options after `--`" if hasattr(arguments, "script") else ""
        parser.error(f"unrecognized arguments: {' '.join(unknown)}{hint}")
    try:
        return int(arguments.run(arguments))
    except UsageError as error:
        print(f"autograder: {error}", file=sys.stderr)
        return 2
    except BrokenPipeError:  # as under `| head`; Python would report it again when it flushes at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except Interrupted as interrupt:
        print(f"autograder: {interrupt}", file=sys.stderr)
        return 130
    except KeyboardInterrupt:
        return 130
