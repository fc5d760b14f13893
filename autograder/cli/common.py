"""What several commands share."""

import argparse
import json
from pathlib import Path
from typing import TypeAlias

from autograder.errors import UsageError

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"


def add_json_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", type=_writable, metavar="PATH", help="also write the result as JSON")


def write_json(path: Path | None, result: object) -> None:
    if path is None:
        return
    try:
        path.write_text(json.dumps(result, indent=2) + "\n", encoding="utf-8")
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of 1 or more")
    return int(text)


def _writable(text: str) -> Path:
    # Absolute, since the code being run may change directory; checked now, not after a long run.
    path = Path(text).absolute()
    if not path.parent.is_dir():
        raise argparse.ArgumentTypeError(f"the folder {path.parent} does not exist")
    return path
