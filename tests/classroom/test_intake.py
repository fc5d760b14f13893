"""Whose file is whose, and what is refused before any code runs."""

import io
import os
import unicodedata
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autograder.classroom import limits
from autograder.classroom.intake.files import open_download
from autograder.classroom.intake.layouts import Student, find_submissions
from autograder.classroom.intake.uploads import Upload, load_upload
from autograder.classroom.lesson import load_lesson
from autograder.classroom.limits import Ungradable
from autograder.classroom.recovery.copies import choose_copies
from autograder.errors import UsageError
from tests.classroom import toy
from tests.classroom.grading import contents, grade_toy, write_class, zipped
from tests.classroom.notebooks import Notebook

LAYOUTS = {
    "folders": {"ann/a.ipynb": "ann", "bob/deep/b.ipynb": "bob", "README.txt": None},
    "one student": {"ann/work/a.ipynb": "ann"},
    "wrapped": {"week 3/ann/a.ipynb": "ann", "week 3/bob/b.ipynb": "bob", "__MACOSX/ann/._a.ipynb": None},
    "nbgrader": {"ann/01-toy/a.ipynb": "ann", "ann/02-next/b.ipynb": "ann"},
    "submitted": {"submitted/ann/01-toy/a.ipynb": "ann"},
    "nbgrader course": {"submitted/ann/01-toy/a.ipynb": "ann", "source/01-toy/01-toy.ipynb": None},
    "loose files": {"ann.ipynb": "ann", "ann (1).ipynb": "ann", "bob.ipynb": "bob"},
    "canvas": {
        "lovelaceada_11_901_a.ipynb": "lovelaceada_11",
        "lovelaceada_11_902_hw_1_2_b-1.ipynb": "lovelaceada_11",
        "núñezjosé_LATE_12_903_a.ipynb": "núñezjosé_12",
        "smithjo_13_link.html": "smithjo_13",
    },
    "canvas, anonymous": {
        "anon_Ab3dE_901_a.ipynb": "anon_Ab3dE",
        "LATE_anon_12345_902_a.ipynb": "anon_12345",
    },
    "canvas, wrapped": {"download/smithjo_13_901_a.ipynb": "smithjo_13"},
    "moodle": {
        "Zoë Müller_21_assignsubmission_file/a.ipynb": "Zoë Müller_21",
        "Zoë Müller_21_assignsubmission_onlinetext/onlinetext.html": "Zoë Müller_21",
        "Zoë Müller_22_assignsubmission_file_/a.ipynb": "Zoë Müller_22",
    },
    "moodle, one student": {"Jo_21_assignsubmission_file/hw_1_2_a.ipynb": "Jo_21"},
    "moodle, flat": {"Jo Smith_21_assignsubmission_file_hw_1_2_a.ipynb": "Jo Smith_21"},
    "decomposed accents": {unicodedata.normalize("NFD", "José/a.ipynb"): "José"},
}


NAMES = st.text('aé名_ .-@/\\,*?[<"\n\0%', min_size=1, max_size=60)


def owners(download):
    with open_download(download) as entries:
        found = find_submissions(entries, ["01-toy", "02-next"])
        return {entry.read().decode(): s.student.label for s in found for entry in s.entries}


def upload_of(download):
    with open_download(download) as entries:
        return load_upload(find_submissions(entries, [])[0].entries)


@pytest.mark.parametrize("as_zip", [False, True])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_file_goes_to_its_student(tmp_path, layout, as_zip):
    files = {name: name.encode() for name in LAYOUTS[layout]}
    download = tmp_path / "download"
    download.write_bytes(zipped(files)) if as_zip else write_class(tmp_path, {"download": files})
    assert owners(download) == {name: owner for name, owner in LAYOUTS[layout].items() if owner}


def test_a_zip_with_unflagged_utf8_and_backslashes(tmp_path):
    content = zipped({"JosXX\\a.ipynb": b"work"}).replace(b"JosXX", "José".encode())
    (tmp_path / "class.zip").write_bytes(content)
    assert owners(tmp_path / "class.zip") == {"work": "José"}


def test_no_entry_lands_outside_the_output_folder(tmp_path):
    root = tmp_path / "deep" / "er"
    toy.write_course(root / "course")
    names = [
        "ann/a.ipynb",
        "bob/../../../x.ipynb",
        "../../y.ipynb",
        f"{tmp_path}/absolute.ipynb",
        ".../a.ipynb",
    ]
    (root / "class.zip").write_bytes(zipped(dict.fromkeys(names, toy.SOLVED)))
    before = contents(tmp_path)
    run = grade_toy(root, download="class.zip")
    assert {path: data for path, data in contents(tmp_path).items() if run.out not in path.parents} == before
    assert (run.scores["ann"], run.scores["bob"]) == ("15", "")
    assert "leads out of its folder" in run.rows["bob"]["note"]


def test_a_link_to_the_solution_is_not_followed(tmp_path):
    write_class(tmp_path, {"class/ann": {}, "private": toy.SOLVED})
    (tmp_path / "class/ann/a.ipynb").symlink_to(tmp_path / "private" / toy.FILE)
    (tmp_path / "class/ann/folder").symlink_to(tmp_path / "private")
    os.mkfifo(tmp_path / "class/ann/pipe.ipynb")
    upload = upload_of(tmp_path / "class")
    assert not upload.notebooks
    assert [name for name, why in upload.unreadable if "not a file" in why] == ["a.ipynb", "pipe.ipynb"]


def test_a_file_over_the_limit_is_refused_unread(tmp_path):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("ann/a.ipynb", bytes(limits.FILE_BYTES + limits.MB))
    (tmp_path / "class.zip").write_bytes(content.getvalue())
    assert upload_of(tmp_path / "class.zip").unreadable == [("a.ipynb", "is 51 MB, over the limit of 50 MB")]


@pytest.mark.parametrize(
    ("limit", "words"), [("ARCHIVE_BYTES", "unpacks to"), ("ARCHIVE_ENTRIES", "more entries")]
)
def test_an_archive_over_a_limit_is_refused(tmp_path, monkeypatch, limit, words):
    monkeypatch.setattr(limits, limit, 1)
    (tmp_path / "class.zip").write_bytes(zipped({"ann/a.ipynb": b"12", "bob/b.ipynb": b"34"}))
    with pytest.raises(UsageError, match=words):
        owners(tmp_path / "class.zip")


@pytest.mark.parametrize("limit", ["STUDENT_BYTES", "STUDENT_NOTEBOOKS"])
def test_a_student_over_a_limit_is_refused(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 1)
    write_class(tmp_path, {"ann": {"a.ipynb": b"12", "b.ipynb": b"34"}})
    assert "limit" in upload_of(tmp_path).refusal


@settings(max_examples=200, derandomize=True, database=None)
@given(NAMES, NAMES)
def test_student_ids_are_safe_in_paths_and_distinct(one, other):
    key = Student(one).key
    assert not set(key) & set('/\\,*?[<>"\n\0%') and not key.startswith((".", "-", " "))
    assert (key == Student(other).key) == (one == other)


@pytest.fixture(scope="module")
def lesson(tmp_path_factory):
    return load_lesson(toy.write_course(tmp_path_factory.mktemp("course")), toy.LESSON)


@settings(max_examples=150, derandomize=True, database=None, deadline=None)
@given(st.lists(st.sampled_from(toy.SOLVED.cells), max_size=25), st.booleans())
def test_any_shuffle_of_cells_tests_each_answer_after_running_it(lesson, cells, strip):
    notebook = Notebook(toy.SOLVED.document | {"cells": cells})
    try:
        choice = choose_copies(
            lesson, Upload([("a.ipynb", bytes(notebook.stripped() if strip else notebook))])
        )
    except Ungradable:
        assert not any(cell["id"].startswith(("check", "predict", "guess")) for cell in cells)
        return
    ran, tested = set(), set()
    for step in choice.copies[0].reading.plan.steps:
        if hasattr(step, "source"):
            ran.add(step.position)
        elif hasattr(step, "test"):
            assert step.position in ran and step.spare == (step.test in tested)
            tested.add(step.test)
    if not strip:
        assert {cell["id"][7:] for cell in cells if cell["id"].startswith("repair-")} <= {
            t[6:] for t in tested
        }
