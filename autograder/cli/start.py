"""`autograder start`."""

import argparse
import os
import shlex
import subprocess
import sys
from pathlib import Path

from autograder.cli.common import Commands
from autograder.console import say


def register(commands: Commands) -> None:
    parser = commands.add_parser("start", help="copy the lessons to a folder, and open JupyterLab there")
    parser.add_argument("folder", metavar="DIR", type=Path, help="what is there already is never overwritten")
    parser.add_argument("--no-lab", action="store_true", help="only copy the lessons")
    parser.add_argument("--lesson", help="open this lesson (its id or number), not the welcome page")
    parser.add_argument(
        "--lab-args",
        type=shlex.split,
        default=[],
        metavar="ARGS",
        help='for JupyterLab: --lab-args="--port 9000"',
    )
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    from autograder.course.layout import WELCOME, lay_out
    from autograder.course.lessons import find_lesson

    lesson = find_lesson(arguments.lesson) if arguments.lesson else None
    folder = arguments.folder.expanduser().resolve()
    copied, kept = lay_out(folder)
    say(f"{folder}: {len(copied)} notebooks copied, {len(kept)} kept as they were.")
    if arguments.no_lab:
        return 0
    page = f"{lesson.id}/{lesson.path.name}" if lesson else WELCOME
    command = [sys.executable, "-m", "jupyterlab", f"--LabApp.default_url=/lab/tree/{page}"]
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        command.append("--allow-root")  # as in a container
    command += [f"--ServerApp.root_dir={folder}", *arguments.lab_args]
    if os.name == "posix":
        os.execv(sys.executable, command)  # so that Ctrl-C reaches JupyterLab alone
    return subprocess.call(command)
