"""A learner's path through JupyterLab: a first sitting, a shutdown, and a second sitting."""

import os

import pytest
from playwright.sync_api import expect

from autograder.course import store
from tests.learner.lab import (
    CHROMIUM,
    active_cell,
    choose,
    go_to,
    opened,
    run_cell,
    started_lab,
    wait_for_kernel,
)
from tests.masters import LESSONS, answer

LAST_WORDS = "# typed just before the shutdown"


@pytest.mark.skipif(
    not CHROMIUM and not os.environ.get("CI"), reason="no Chromium on the PATH or in $CHROMIUM"
)
def test_a_learner_works_shuts_down_and_goes_on(tmp_path):
    assert CHROMIUM, "CI must install Chromium"
    course = tmp_path / "my course"
    with started_lab(course, tmp_path) as address, opened(address) as page:
        wait_for_kernel(page, "welcome.ipynb")
        the_lab_is_a_learners(page)
        drill_by_keyboard(page)
        run_cell(page, "progress").get_by_role("link", name="predict case 1.1").click()
        wait_for_kernel(page, f"{LESSONS[0]}.ipynb")
        expect(page.get_by_role("heading", name="1. A fresh graph")).to_be_in_viewport()
        predict_take_a_hint_and_repair(page)
        type_and_shut_down(page)
    assert store.load(course).results == {
        "prediction:same-loss-twice": "solved",
        "prediction:logistic-fresh-graph": "failed",
        "repair:logistic-loop": "solved",
    }
    assert not list(tmp_path.glob("JUPYTER_CONFIG_DIR/**/*settings*/*"))

    with started_lab(course, tmp_path) as address, opened(address) as page:
        wait_for_kernel(page, f"{LESSONS[0]}.ipynb")
        expect(active_cell(page)).to_contain_text("logistic-loop: passed")
        expect(active_cell(page)).to_be_in_viewport()
        assert page.evaluate("window.jupyterapp.shell.currentWidget.content.activeCell.model.trusted")
        expect(go_to(page, "repair-logistic-loop")).to_contain_text(LAST_WORDS)
        report = run_cell(page, "check-logistic-loop")  # in a fresh kernel, and below a wrong guess
        expect(report).to_contain_text("earlier cells")
        expect(report).to_contain_text("logistic-loop: passed")
        run_all_ends_at_its_message(page)
        tally = run_cell(page, "closing")
        expect(tally).to_contain_text("1 of 4")
        tally.get_by_role("link", name="2. ").click()
        wait_for_kernel(page, f"{LESSONS[1]}.ipynb")


def the_lab_is_a_learners(page):
    expect(page.locator(".cm-lineNumbers").first).to_be_attached()
    assert not [name for name in page.evaluate("window.jupyterapp.listPlugins()") if "nbgrader" in name]
    assert page.request.get(page.url.partition("/lab")[0] + "/formgrader").status == 404
    news = "window.jupyterapp.serviceManager.settings.fetch('@jupyterlab/apputils-extension:notification')"
    assert page.evaluate(news)["schema"]["properties"]["fetchNews"]["default"] == "false"


def drill_by_keyboard(page):
    cell = run_cell(page, "drill", "from autograder import drill; drill(1, 2)")
    cell.get_by_role("button", name="Success").focus()
    for name in ("Next", "Error", "New puzzles", "Error"):
        page.keyboard.press("Enter")
        expect(cell.get_by_role("button", name=name)).to_be_focused()


def predict_take_a_hint_and_repair(page):
    expect(run_cell(page, "predict-same-loss-twice")).to_contain_text("Not attempted")
    run_cell(page, "guess-same-loss-twice", 'guess_1_1 = "error at step 1"')
    expect(run_cell(page, "predict-same-loss-twice")).to_contain_text("Right: error at step 1")
    run_cell(page, "guess-logistic-fresh-graph", 'guess_1_2 = "error at step 1"')
    expect(run_cell(page, "predict-logistic-fresh-graph")).to_contain_text("Change your guess")

    run_cell(page, "repair-logistic-loop")
    expect(run_cell(page, "check-logistic-loop")).to_contain_text("the gradients were never cleared")
    expect(run_cell(page, "after-check-logistic-loop-1")).to_contain_text("Hint 1 of 3")
    page.evaluate("window.jupyterapp.commands.execute('notebook:clear-cell-output')")
    run_cell(page, "repair-logistic-loop", answer("logistic-loop"))
    report = run_cell(page, "check-logistic-loop")
    expect(report).to_contain_text("logistic-loop: passed")
    expect(report.locator(".jp-RenderedImage img")).to_be_visible()


def type_and_shut_down(page):
    go_to(page, "repair-logistic-loop").locator(".cm-content").click()
    page.keyboard.press("ControlOrMeta+End")
    page.keyboard.insert_text(LAST_WORDS)
    choose(page, "File", "Shut Down")
    with page.expect_response("**/api/shutdown*"):
        page.get_by_role("dialog").get_by_role("button", name="Shut Down").click()


def run_all_ends_at_its_message(page):
    go_to(page, "closing")
    choose(page, "Run", "Run All Cells")
    expect(active_cell(page).get_by_text("Change your guess")).to_be_in_viewport()
