"""A lesson as the grader sees it: the cells that it gives, its questions and their tests."""

import ast
import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import autograder
from autograder.classroom.code import analyse
from autograder.classroom.intake.notebooks import Cell, read_notebook
from autograder.classroom.limits import Ungradable
from autograder.course.lessons import is_called, notebook_path
from autograder.errors import UsageError

PACKAGE = Path(autograder.__file__).resolve().parent


@dataclass(frozen=True)
class Test:
    id: str
    index: int  # here and below: the cell's place in the lesson
    points: float
    visible: str
    hidden: str

    @property
    def title(self) -> str:
        return self.id.removeprefix("check-").removeprefix("predict-")

    @property
    def is_prediction(self) -> bool:
        return self.id.startswith("predict-")


@dataclass(frozen=True)
class Question:
    id: str
    index: int
    name: str  # what an answer must define
    starter: str
    tests: tuple[Test, ...]


@dataclass(frozen=True)
class Lesson:
    name: str
    course: Path
    master: tuple[Cell, ...]
    released: tuple[Cell, ...]  # the learner's copy, cell for cell
    questions: tuple[Question, ...]
    siblings: tuple[str, ...]  # the names of all the course's lessons
    fingerprint: str

    @cached_property
    def tests(self) -> tuple[Test, ...]:
        return tuple(test for question in self.questions for test in question.tests)

    @cached_property
    def given(self) -> dict[int, str]:
        return _given(self.master)

    @cached_property
    def max_score(self) -> float:
        return sum(test.points for test in self.tests)


def find_course(chosen: Path | None) -> Path:
    places = [chosen] if chosen else [Path.cwd(), *Path.cwd().parents, PACKAGE.parent]
    for place in places:
        if lesson_names(place):
            return place.resolve()
    where = f"in {chosen}" if chosen else "here"
    raise UsageError(
        f"there is no course {where}: give --course the folder that holds source/ and notebooks/"
    )


def lesson_names(course: Path) -> tuple[str, ...]:
    notebooks = (course / "source").glob("*/*.ipynb")
    return tuple(sorted(path.stem for path in notebooks if path.stem == path.parent.name))


def load_lesson(course: Path, wanted: str) -> Lesson:
    names = lesson_names(course)
    wanted = Path(wanted).name.removesuffix(".ipynb")
    matches = [name for name in names if is_called(name, wanted)]
    if len(matches) != 1:
        raise UsageError(f"there is no lesson {wanted!r}. The lessons are: {', '.join(names)}")
    name, digest, versions = matches[0], hashlib.sha256(), []
    for folder in ("source", "notebooks"):
        path = notebook_path(course / folder, name)
        try:
            digest.update(content := path.read_bytes())
            versions.append(read_notebook(content).cells)
        except OSError as error:
            raise UsageError(f"cannot read {path} ({error.strerror}): run `make notebooks`") from None
        except Ungradable as error:
            raise UsageError(f"{path} {error}") from None
    master, released = versions
    if [cell.ids[:1] for cell in master] != [cell.ids[:1] for cell in released]:
        raise UsageError(f"notebooks/{name} is older than source/{name}: run `make notebooks`")
    return Lesson(name, course, master, released, _questions(master, released), names, digest.hexdigest())


def _given(master: tuple[Cell, ...]) -> dict[int, str]:
    """The locked code that is not a test: set-up and cases."""
    return {
        index: cell.source
        for index, cell in enumerate(master)
        if cell.kind == "code" and cell.nbgrader.get("locked")
        if not cell.nbgrader.get("grade") and not cell.nbgrader.get("solution")
    }


def _questions(master: tuple[Cell, ...], released: tuple[Cell, ...]) -> tuple[Question, ...]:
    tests: dict[int, list[Test]] = {}
    for index, cell in enumerate(master):
        grade, solution = cell.nbgrader.get("grade"), cell.nbgrader.get("solution")
        if cell.nbgrader.get("task") or (grade and solution) or ((grade or solution) and cell.kind != "code"):
            raise UsageError(
                f"cell {cell.ids[0]!r} is marked by hand, and only tested code can be graded here"
            )
        if solution:
            tests[index] = []
        elif grade and not tests:
            raise UsageError(f"the test {cell.ids[0]!r} has no answer cell above it")
        elif grade:
            tests[max(tests)].append(
                Test(cell.ids[0], index, float(cell.nbgrader["points"]), *_split(cell.source))
            )
    given = {name for source in _given(master).values() for name in analyse(source).binds}
    questions = []
    for index, own in tests.items():
        if not own:
            continue
        tested = {name for test in own for name in analyse(master[test.index].source).reads}
        names = (analyse(master[index].source).binds & tested) - given
        if len(names) != 1:
            raise UsageError(
                f"the tests of {master[index].ids[0]!r} must use exactly one name that it defines"
            )
        questions.append(
            Question(master[index].ids[0], index, min(names), released[index].source, tuple(own))
        )
    if not questions:
        raise UsageError("the lesson has no graded cell")
    return tuple(questions)


def _split(source: str) -> tuple[str, str]:
    """What students were shown, and the rest from the first hidden line on."""
    marker = source.find("BEGIN HIDDEN TESTS")
    if marker < 0:
        return source, ""
    cut = source.rfind("\n", 0, marker) + 1
    try:
        ast.parse(source[:cut]), ast.parse(source[cut:])
    except SyntaxError:  # the region is inside a block
        return "", source
    return source[:cut], source[cut:]
