import errno
import json
import os
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from autograder import check, predict, progress
from autograder.cli import main
from autograder.course import standing as standing_module
from autograder.course import store
from autograder.course.lessons import lessons
from autograder.course.standing import standing
from autograder.errors import CheckFailed
from autograder.notebook import tracking
from autograder.showing.progress import progress_html
from tests.masters import LESSONS, answer, lesson_names, load, starter

EXERCISE = "logistic-loop"


@pytest.fixture
def course(tmp_path, monkeypatch):
    assert main(["start", str(tmp_path), "--no-lab"]) == 0
    monkeypatch.chdir(tmp_path / LESSONS[0])
    monkeypatch.delenv("AUTOGRADER_PROGRESS")
    return tmp_path


def solve():
    check(EXERCISE, load(EXERCISE, answer(EXERCISE)))


def test_results_show_as_solved_failed_or_untouched(course, capsys):
    cases = lesson_names(LESSONS[0])
    predict(cases["case_1_1"], "error at step 1")
    solve()
    for attempt in (
        lambda: predict(cases["case_1_2"], "error at step 1"),
        lambda: predict(cases["case_1_3"], "?"),
        lambda: check("second-loss", load("second-loss", starter("second-loss"))),
    ):
        with pytest.raises(CheckFailed):
            attempt()
    capsys.readouterr()
    progress()
    in_notebook = capsys.readouterr().out
    assert main(["progress", str(course)]) == 0
    assert capsys.readouterr().out == in_notebook
    assert in_notebook.splitlines()[1].split()[:5] == [LESSONS[0], "1/4", "✓✗··", "1/3", "✓··"]
    assert in_notebook.endswith(f"Next: predict case 1.2, in {LESSONS[0]}.\n")


@pytest.fixture
def shown(monkeypatch):
    """The text and the HTML of `progress`, in a kernel that has checked nothing."""
    outputs = []
    monkeypatch.setattr(tracking, "_results", {})
    monkeypatch.setattr(tracking, "emit", lambda text, rich: outputs.append((text, rich["text/html"])))
    return lambda **options: progress(**options) or outputs[-1]


def links(html):
    return re.findall(r'href="(.+?)"', html)


def finish(course, lesson):
    tasks = next(tasks for x, tasks in standing(course).lessons if x.id == lesson)
    store.update(course, {task.key: store.SOLVED for task in tasks if task.is_due})


def test_progress_links_to_each_lesson_and_to_the_next_task(course, shown):
    task, *notebooks = links(shown()[1])
    assert task == f"{LESSONS[0]}.ipynb"  # its top, since nothing in it has been tried
    assert [Path(link).stem for link in notebooks if Path(link).is_file()] == LESSONS


def test_practice_is_shown_and_holds_nobody_up(course, shown, monkeypatch):
    first, *others = lessons()
    monkeypatch.setattr(standing_module, "lessons", lambda: (replace(first, practice=("a", "b")), *others))
    finish(course, first.id)
    store.update(course, {"practice:a": store.FAILED})
    text, _ = shown()
    assert text.splitlines()[1].endswith("0/2 ✗·") and text.endswith(f"in {LESSONS[1]}.")
    text, _ = shown(lesson=1)
    assert ": finished." in text and "practice (unscored): 0 of 2" in text


def test_a_lesson_ends_with_its_tally_and_a_link_to_the_next(course, shown):
    solve()
    text, html = shown(lesson=LESSONS[0])
    assert "predictions: 0 of 4" in text and "repairs: 1 of 3" in text and "second-loss, " in text
    following = Path(links(html)[-1])
    assert following.stem == LESSONS[1]
    following.unlink()
    assert LESSONS[1] not in str(links(shown(lesson=LESSONS[0])[1]))
    assert "last lesson" in shown(lesson=LESSONS[-1])[0]
    assert "not installed" in shown(lesson="98-of-another-hand-out")[0]


def test_under_a_grader_the_tally_counts_this_run_alone(course, shown, monkeypatch):
    finish(course, LESSONS[0])
    monkeypatch.setenv("NBGRADER_EXECUTION", "autograde")
    solve()
    assert "repairs: 1 of 3" in shown(lesson=1)[0]


def test_a_repair_checked_from_a_file_counts(course):
    (course / "mine.py").write_text(f"from torch.nn.functional import cross_entropy\n{answer(EXERCISE)}")
    assert main(["check", EXERCISE, str(course / "mine.py")]) == 0
    assert store.load(course).results == {f"repair:{EXERCISE}": "solved"}


def test_a_version_1_file_opens(course):
    (course / store.FILE_NAME).write_text('{"version": 1, "results": {"repair:logistic-loop": "failed"}}')
    assert main(["progress", "--json", "out.json"]) == 0
    rows = json.loads((course / LESSONS[0] / "out.json").read_text())
    assert [row["id"] for row in rows if row["state"] != "untouched"] == [EXERCISE]


@pytest.mark.parametrize("variable", [("AUTOGRADER_PROGRESS", "off"), ("NBGRADER_EXECUTION", "autograde")])
def test_grading_and_tests_store_nothing(course, monkeypatch, variable):
    monkeypatch.setenv(*variable)
    solve()
    assert not list(course.glob(".*"))


@pytest.mark.parametrize(
    "content", [b"", b'{"version": 1, "resu', b"\xff\x00", b"[]", b'{"version": 1, "results": {"a": []}}']
)
def test_a_damaged_file_is_set_aside_with_a_message(course, capsys, content):
    for number in (1, 2):
        (course / store.FILE_NAME).write_bytes(content)
        assert main(["progress"]) == 0
        (aside,) = course.glob(f"*.damaged-{number}")
        assert aside.read_bytes() == content and aside.name in capsys.readouterr().out


def test_a_newer_file_is_left_alone(course, capsys):
    (course / store.FILE_NAME).write_text('{"version": 2}')
    solve()
    assert (course / store.FILE_NAME).read_text() == '{"version": 2}'
    assert "newer Backward Twice" in capsys.readouterr().out


def test_checking_works_in_a_read_only_folder(course, monkeypatch, capsys):
    def refuse(*_arguments, **_options):  # permission bits do not bind root
        raise OSError(errno.EROFS, os.strerror(errno.EROFS))

    monkeypatch.setattr(os, "open", refuse)
    solve()
    solve()
    output = capsys.readouterr()
    assert output.out.count("Progress cannot be kept") == 1 and output.err == ""


WRITER = """
import os, sys
from pathlib import Path
from autograder.course import store
if sys.argv[2] == "crash":
    os.fsync = lambda _: os._exit(1)
for number in range(40):
    store.update(Path(sys.argv[1]), {f"{sys.argv[2]}:{number}": "solved"})
"""


def test_two_writers_and_a_crash_lose_nothing(tmp_path):
    writers = [
        subprocess.Popen([sys.executable, "-c", WRITER, tmp_path, name]) for name in ("a", "crash", "b")
    ]
    assert [writer.wait() for writer in writers] == [0, 1, 0]
    stored = store.load(tmp_path)
    assert len(stored.results) == 80 and stored.notice is None


@pytest.mark.parametrize("code", ["main(['--help'])", "main(['progress'])", "autograder.progress()"])
def test_help_and_progress_import_nothing_heavy(tmp_path, code):
    report = "atexit.register(lambda: print({'torch', 'numpy', 'nbgrader'} & set(sys.modules)))"
    program = f"import atexit, sys, autograder; from autograder.cli import main; {report}; {code}"
    result = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0 and result.stdout.endswith("set()\n")


def test_once_a_lesson_is_begun_the_link_goes_to_the_next_task(course):
    store.update(course, {"prediction:same-loss-twice": "solved"})
    assert "#cell-id=case-logistic-fresh-graph" in progress_html(standing(course), lambda lesson: "a.ipynb")
