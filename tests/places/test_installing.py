"""The first cell of every lesson, and what the package asks of an environment that it joins."""

import json
import subprocess
import sys
import tomllib
import venv
import zipfile
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from tests.classroom.grading import command
from tests.classroom.test_packing import OFFLINE
from tests.masters import LESSONS, ROOT, notebook_path

LESSON = LESSONS[0]


def install_cell(notebook):
    first = next(cell for cell in json.loads(notebook)["cells"] if cell["cell_type"] == "code")
    assert first["id"] == "install"
    return "".join(first["source"])


CELL = install_cell(notebook_path("notebooks", LESSON).read_bytes())


def run_without_the_course(cell, folder):
    """In a new environment that has the dependencies, as Colab nearly does."""
    venv.create(folder / "env")
    then = "\nimport autograder.course.lessons as c; print(len(c.lessons()), 'env' in c.NOTEBOOKS.parts)"
    environment = OFFLINE | {"PIP_NO_COMPILE": "0"}
    words = [folder / "env/bin/python", "-c", cell + then]
    return subprocess.run(words, cwd=folder, env=environment, capture_output=True, text=True)


def test_every_lesson_has_the_cell_and_it_does_nothing_where_the_course_is_installed(monkeypatch, capsys):
    assert {install_cell(notebook_path("notebooks", lesson).read_bytes()) for lesson in LESSONS} == {CELL}
    monkeypatch.setattr(subprocess, "run", lambda *a, **k: pytest.fail("pip ran"))
    exec(CELL, {})
    assert capsys.readouterr() == ("", "")


def test_with_nothing_uploaded_it_says_what_to_upload(tmp_path):
    zipfile.ZipFile(tmp_path / "holiday.zip", "w").close()
    assert "Upload the hand-out" in run_without_the_course(CELL, tmp_path).stderr


def test_it_installs_an_uploaded_handout(tmp_path):
    command("handout", "1", "2", "--course", ROOT, "--out", tmp_path / "week 1 (1).zip")
    done = run_without_the_course(CELL, tmp_path)
    assert done.stdout.endswith("2 True\n"), done.stderr


def test_it_installs_a_wheel_that_a_browser_renamed(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True
    )
    (wheel,) = tmp_path.glob("*.whl")
    wheel.rename(wheel.with_stem(f"{wheel.stem} (1)"))
    done = run_without_the_course(CELL, tmp_path)
    assert done.stdout.endswith(f"{len(LESSONS)} True\n"), done.stderr


def test_it_installs_from_the_instructors_address(tmp_path):
    (tmp_path / "site").mkdir()
    published = tmp_path / "site" / "week.zip"
    assert command("handout", "1", "--course", ROOT, "--out", published, "--url", published.as_uri())[0] == 0
    cell = install_cell(
        zipfile.Path(published, f"backward-twice/notebooks/{LESSON}/{LESSON}.ipynb").read_bytes()
    )
    done = run_without_the_course(cell, tmp_path)
    assert done.stdout.endswith("1 True\n"), done.stderr


def test_an_address_that_is_none_is_refused(tmp_path):
    status, printed = command(
        "handout", "1", "--course", ROOT, "--out", tmp_path / "a.zip", "--url", "week 1"
    )
    assert status == 2 and "no address" in printed and not (tmp_path / "a.zip").exists()


def test_the_requirements_admit_colabs_packages_and_any_newer_torch():
    lines = Path(__file__).with_name("colab-pins.txt").read_text().splitlines()
    pins = dict(line.split("==") for line in lines if "==" in line)
    wanted = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    allowed = {requirement.name: requirement.specifier for requirement in map(Requirement, wanted)}
    assert [name for name in allowed.keys() & pins.keys() if pins[name] not in allowed[name]] == []
    assert "2.9.0" in allowed["torch"] and "3.0" in allowed["torch"]
