"""The zip that students install."""

from pathlib import Path

from autograder.classroom.lesson import Lesson
from autograder.classroom.packing.archive import installable_files, write_zip

_FOLDER = "backward-twice"
_README = """\
# Backward Twice

Lessons on how long a PyTorch autograd graph lives:

{lessons}

You need Python 3.11 or later. In this folder:

```sh
python -m venv .venv
. .venv/bin/activate        # Windows: .venv\\Scripts\\activate
pip install .
autograder start my-work
```

Run the last command again, with the environment activated, to go on. It overwrites nothing.
Hand in the notebook from `my-work/<lesson>/`.
"""


def write_handout(lessons: list[Lesson], path: Path) -> None:
    readme = _README.format(lessons="\n".join(f"- {lesson.name}" for lesson in lessons))
    write_zip(path, {f"{_FOLDER}/{name}": data for name, data in installable_files(lessons, readme).items()})
