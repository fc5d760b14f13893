"""Drives JupyterLab in headless Chromium."""

import os
import re
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

CHROMIUM = os.environ.get("CHROMIUM") or next(
    filter(None, map(shutil.which, ["chromium", "google-chrome", "chromium-browser"])), None
)
PATIENCE_MS = 120_000
_TOKEN = "browser-test"
_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]


@contextmanager
def started_lab(folder, scratch):
    """Runs `autograder start`, and yields the address that it would open."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    options = (
        f"--no-browser --ip=127.0.0.1 --port={port} --IdentityProvider.token={_TOKEN} "
        "--expose-app-in-browser --LabApp.news_url=None --LabApp.extension_manager=readonly "
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"
    )
    homes = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    environment = os.environ | {name: str(scratch / name) for name in homes} | {"AUTOGRADER_PROGRESS": "on"}
    command = [sys.executable, "-m", "autograder", "start", folder, f"--lab-args={options}"]
    with (scratch / "lab.log").open("w") as log:
        server = subprocess.Popen(command, env=environment, stdout=log, stderr=log)
    try:
        for _ in range(600):
            assert server.poll() is None, (scratch / "lab.log").read_text()
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.1)
        yield f"http://127.0.0.1:{port}/?token={_TOKEN}"
    finally:
        server.terminate()
        server.wait(60)


@contextmanager
def opened(address, **viewport):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=_QUIET)
        page = browser.new_page(viewport=viewport or {"width": 1280, "height": 900})
        page.set_default_timeout(PATIENCE_MS)
        expect.set_options(timeout=PATIENCE_MS)
        page.goto(address)
        yield page
        browser.close()


def wait_for_kernel(page, name):
    page.wait_for_function(
        """name => {
            const session = window.jupyterapp?.shell.currentWidget?.sessionContext;
            return session?.path.endsWith(name) && session.session?.kernel?.status === "idle";
        }""",
        arg=name,
    )


def go_to(page, cell_id):
    page.evaluate(
        """async id => {
            const notebook = window.jupyterapp.shell.currentWidget.content;
            notebook.activeCellIndex = notebook.widgets.findIndex(cell => cell.model.id === id);
            await notebook.scrollToItem(notebook.activeCellIndex, "start");
        }""",
        cell_id,
    )
    return active_cell(page)


def active_cell(page):
    return page.locator(".jp-CodeCell.jp-mod-active:visible")


def choose(page, menu, item):
    page.get_by_role("menubar").get_by_text(menu, exact=True).click()
    page.get_by_role("menu").get_by_text(item, exact=True).click()


def run_cell(page, cell_id, source=None):
    """Scrolls to a cell, types `source` over its text, presses Ctrl+Enter, and returns the cell."""
    cell = go_to(page, cell_id)
    prompt = cell.locator(".jp-InputPrompt")
    page.evaluate("window.jupyterapp.shell.currentWidget.content.activeCell.model.executionCount = null")
    cell.locator(".cm-content").click()
    if source is not None:
        page.keyboard.press("ControlOrMeta+A")
        page.keyboard.insert_text(source)
    page.keyboard.press("Control+Enter")
    expect(prompt).to_have_text(re.compile(r"\d"))
    return cell
