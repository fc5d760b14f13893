"""The zip that Gradescope builds an autograder from."""

import json
import shlex
from pathlib import Path

from autograder.classroom.lesson import Lesson
from autograder.classroom.packing.archive import installable_files, write_zip
from autograder.course.lessons import notebook_path

_SETUP = """\
#!/usr/bin/env bash
# Gradescope runs this once, as root, while it builds the image.
set -euo pipefail
cd "$(dirname "$0")"

python=""
for candidate in python3 python3.13 python3.12 python3.11; do
  if "$candidate" -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
    python=$candidate
    break
  fi
done
if [ -z "$python" ]; then
  apt-get update
  python=python3.11
  apt-get install -y python3.11-venv || { python=python3; apt-get install -y python3-venv; }
fi

"$python" -m venv venv
# The CPU build is a tenth of the size. If it cannot be had, the next line fetches the ordinary one.
venv/bin/pip install -c course/constraints.txt --index-url https://download.pytorch.org/whl/cpu torch || true
venv/bin/pip install -c course/constraints.txt ./course psutil
"""
_RUN = """\
#!/usr/bin/env bash
# Gradescope copies this to /autograder, beside source/, submission/ and results/.
set -euo pipefail
cd "$(dirname "$0")"
source/venv/bin/python -P -m autograder.classroom.packing.gradescope_run \\
  source/course {lesson} submission results/results.json
"""


def write_gradescope(lesson: Lesson, path: Path) -> None:
    files = installable_files([lesson], f"Grades {lesson.name} on Gradescope.\n")
    files[f"source/{lesson.name}/{lesson.name}.ipynb"] = _without_answers(lesson)
    scripts = {"setup.sh": _SETUP, "run_autograder": _RUN.format(lesson=shlex.quote(lesson.name))}
    write_zip(
        path,
        {name: text.encode() for name, text in scripts.items()}
        | {f"course/{n}": d for n, d in files.items()},
    )


def _without_answers(lesson: Lesson) -> bytes:
    """Gradescope's containers seldom allow a sandbox, so a submission could read this file."""
    notebook = json.loads(notebook_path(lesson.course / "source", lesson.name).read_bytes())
    for cell, master, released in zip(notebook["cells"], lesson.master, lesson.released, strict=True):
        if master.nbgrader.get("solution"):
            cell["source"] = released.source
    return json.dumps(notebook, indent=1).encode()
