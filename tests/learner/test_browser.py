import os

import pytest
from playwright.sync_api import expect

from autograder.course import store
from tests.learner.lab import CHROMIUM, opened, run_cell, started_lab, wait_for_kernel
from tests.masters import answer


@pytest.mark.skipif(
    not CHROMIUM and not os.environ.get("CI"), reason="no Chromium on the PATH or in $CHROMIUM"
)
def test_a_learner_predicts_takes_a_hint_and_repairs_a_loop(tmp_path):
    assert CHROMIUM, "CI must install Chromium"
    course = tmp_path / "my course"
    with started_lab(course, tmp_path) as address, opened(address) as page:
        wait_for_kernel(page, "welcome.ipynb")
        page.get_by_role("link", name="1. A fresh graph").click()
        wait_for_kernel(page, "01-a-fresh-graph.ipynb")
        run_cell(page, "setup")

        run_cell(page, "case-same-loss-twice")
        run_cell(page, "guess-same-loss-twice")
        expect(run_cell(page, "predict-same-loss-twice")).to_contain_text("Not attempted")
        run_cell(page, "guess-same-loss-twice", 'guess_1_1 = "error at step 1"')
        expect(run_cell(page, "predict-same-loss-twice")).to_contain_text("Right: error at step 1")

        run_cell(page, "repair-logistic-loop")
        expect(run_cell(page, "check-logistic-loop")).to_contain_text("the gradients were never cleared")
        expect(run_cell(page, "after-check-logistic-loop-1")).to_contain_text("Hint 1 of 3")
        run_cell(page, "repair-logistic-loop", answer("logistic-loop"))
        report = run_cell(page, "check-logistic-loop")
        expect(report).to_contain_text("logistic-loop: passed")
        expect(report.locator(".jp-RenderedImage img")).to_be_visible()
    assert store.load(course).results == {
        "prediction:same-loss-twice": "solved",
        "repair:logistic-loop": "solved",
    }
