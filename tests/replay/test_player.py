"""The player, in Chromium, with no kernel and no network."""

import os

import pytest

from autograder.cli import main
from tests.learner.lab import CHROMIUM, opened

SCRIPT = """\
import torch  # </script><b id="injected">
x = torch.tensor(1.0, requires_grad=True)
y = x.exp()
loss = y + 1
loss.backward()
del y
loss.backward()
"""
BOXES = """() => Object.fromEntries([...document.querySelectorAll(".bt-graph g")].map(
    g => [g.firstChild.textContent, g.getAttribute("class").trim() + g.getAttribute("transform")]))"""


@pytest.mark.skipif(
    not CHROMIUM and not os.environ.get("CI"), reason="no Chromium on the PATH or in $CHROMIUM"
)
def test_it_steps_by_buttons_slider_and_keys_and_no_box_moves(tmp_path):
    (tmp_path / "a.py").write_text(SCRIPT)
    assert main(["replay", str(tmp_path / "a.py"), "--out", str(tmp_path / "a.html")]) == 1
    with opened((tmp_path / "a.html").as_uri(), width=640, height=800) as page:
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.reload()

        def now():
            return page.locator(".bt-count").inner_text(), page.locator(".bt-now").inner_text().split()[0]

        assert now() == ("Frame 1 of 13", "1")
        page.get_by_role("button", name="Next").click(click_count=2)
        assert now() == ("Frame 3 of 13", "3")
        place = page.evaluate(BOXES)["ExpBackward0: saves y; held by y"].removeprefix("live")
        page.keyboard.press("End")
        assert page.evaluate(BOXES)["ExpBackward0: freed"] == f"freed failed{place}"
        assert page.evaluate(BOXES)["x: .grad: 2.72"]
        page.get_by_role("button", name="Go to frame 7").click()
        assert "frees what it saved" in page.locator(".bt-says").inner_text()
        page.keyboard.press("ArrowLeft")
        page.get_by_role("button", name="Back").click()
        assert now() == ("Frame 5 of 13", "5") and page.get_by_text("Saved tensors: 4 B").is_visible()
        page.get_by_role("slider").fill("1")
        assert list(page.evaluate(BOXES)) == ["x: .grad: None"]
        assert page.evaluate("document.documentElement.scrollWidth") <= 640
        assert page.locator("#injected").count() == 0 and requests == [(tmp_path / "a.html").as_uri()]
