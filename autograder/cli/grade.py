"""`autograder grade`."""

import argparse
import os
import re
import sys
from importlib.util import find_spec
from pathlib import Path

from autograder.classroom.limits import Limits
from autograder.cli.common import Commands, positive
from autograder.console import say
from autograder.errors import UsageError

_MOST_WORKERS = 8  # by default: each holds a copy of torch
_EXTRAS = {"teach": ("nbgrader", "psutil", "tqdm"), "cluster": ("distributed",)}


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "grade",
        help="grade a class",
        description="Grades a class. Run it again to resume, or to regrade only what has changed.",
        epilog="Exit status: 0 everyone has a score, 1 someone has none, 2 wrong usage or unreadable input.",
    )
    add = parser.add_argument
    add("lesson", metavar="LESSON", help="its name or number")
    add(
        "submissions",
        metavar="SUBMISSIONS",
        type=Path,
        help="a folder or zip: a folder a student, Canvas or Moodle",
    )
    add("--out", metavar="DIR", type=Path, required=True, help="the folder for grades and feedback")
    add(
        "--workers",
        metavar="N",
        type=positive,
        help=f"how many at once (default: the cores, up to {_MOST_WORKERS})",
    )
    add(
        "--gradebook",
        metavar="CSV",
        type=Path,
        help="Canvas's gradebook export or Moodle's worksheet, to fill in",
    )
    add("--column", metavar="NAME", help="its column for this lesson's grade, if that is not obvious")
    add_course_option(parser)
    add(
        "--timeout",
        metavar="S",
        type=positive,
        default=Limits.cell_seconds,
        help="seconds a cell (default: %(default)s)",
    )
    add(
        "--memory",
        metavar="MB",
        type=positive,
        default=Limits.memory_mb,
        help="a submission (default: %(default)s)",
    )
    add("--device", type=_device, help="has no effect: every verdict is reached on the CPU")
    add("--scheduler", metavar="ADDRESS", help="grade on the workers of this Dask scheduler")
    add("--force", action="store_true", help="regrade everyone; manual adjustments stay")
    add("--no-sandbox", action="store_true", help="do not use bubblewrap")
    add("--spawn", action="store_true", help="start each kernel afresh, as on macOS and Windows")
    parser.set_defaults(run=run)


def add_course_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--course", metavar="DIR", type=Path, help="the folder that holds source/, if not this one"
    )


def run(arguments: argparse.Namespace) -> int:
    for extra in ["teach", "cluster"] if arguments.scheduler else ["teach"]:
        if missing := [name for name in _EXTRAS[extra] if not find_spec(name)]:
            raise UsageError(
                f"this needs {missing[0]}: in the course's folder, run `pip install -e '.[{extra}]'`"
            )
    if arguments.column and not arguments.gradebook:
        raise UsageError("--column names a column of the file given with --gradebook")
    from autograder.classroom.batch import Options, grade_class
    from autograder.classroom.lesson import find_course, load_lesson

    lesson = load_lesson(find_course(arguments.course), arguments.lesson)
    options = Options(
        download=arguments.submissions,
        out=arguments.out,
        workers=arguments.workers or min(_usable_cores(), _MOST_WORKERS),
        scheduler=arguments.scheduler,
        gradebook=arguments.gradebook,
        column=arguments.column,
        limits=Limits(arguments.timeout, arguments.memory),
        sandbox=not arguments.no_sandbox,
        spawn=arguments.spawn,
        force=arguments.force,
    )
    if arguments.device not in (None, "cpu"):
        say("Grading on the CPU: checks reach their verdict there on every machine, so no GPU is needed.")
    try:
        summary = grade_class(lesson, options)
    except KeyboardInterrupt:
        sys.stderr.write("Interrupted. The same command goes on from here.\n")
        raise
    except OSError as error:  # such as a full disk, or grades.csv open in Excel
        raise UsageError(f"{error}. Once that is put right, the same command goes on from here") from None
    unscored = [standing for standing in summary.standings if standing.score is None]
    total = len(summary.standings)
    say(f"{total - len(unscored)} of {total} have a score ({summary.regraded} looked at in this run).")
    for standing in unscored:
        say(_printable(f"  {standing.status}: {standing.student.label}: {'; '.join(standing.notes)}"))
    say(f"Grades: {arguments.out / 'grades.csv'}\nThe class: {arguments.out / 'class.html'}")
    return 1 if unscored else 0


def _device(name: str) -> str:
    if not re.fullmatch(r"cpu|cuda(:\d+)?", name):
        raise argparse.ArgumentTypeError(f"{name!r} is not cpu, cuda or cuda:N")
    return name


def _printable(text: str) -> str:
    """A file's name may hold terminal codes."""
    return "".join(c if c.isprintable() else "?" for c in text)


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
