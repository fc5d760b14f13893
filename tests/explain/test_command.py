"""`autograder explain`."""

import json
import signal
import subprocess
import sys

import pytest

from autograder.cli import main

COMMAND = [sys.executable, "-m", "autograder", "explain"]
ENDLESS = """\
import sys, torch
weight, losses = torch.ones(1, requires_grad=True), []
while True:
    loss = weight.exp()
    loss.backward()
    losses.append(loss)
    if len(losses) == 30:
        print("running", flush=True)
"""


def test_a_project_of_several_files_runs_as_under_python(tmp_path):
    (tmp_path / "project").mkdir()
    (tmp_path / "project" / "parts.py").write_text(
        "import torch\n"
        "class Scale(torch.nn.Module):\n"
        "    def __init__(self):\n"
        "        super().__init__()\n"
        "        self.raw = torch.nn.Parameter(torch.zeros(1))\n"
        "        self.value = self.raw.exp()\n"
    )
    (tmp_path / "project" / "train.py").write_text(
        "import os, sys, torch, parts\n"
        "print(sys.argv, __name__, __file__, sys.path[0], torch.tensor(torch.ones(1)))\n"
        "os.chdir('project')\n"
        "scale = parts.Scale()\n"
        "for _ in range(2):\n"
        "    (scale.value * scale.raw).backward()\n"
    )
    options = {"cwd": tmp_path, "capture_output": True, "text": True}
    plain = subprocess.run([sys.executable, "project/train.py", "--json", "x"], **options)
    traced = subprocess.run(
        [*COMMAND, "project/train.py", "--json", "out.json", "--", "--json", "x"], **options
    )
    assert (traced.returncode, traced.stdout) == (1, plain.stdout)
    assert traced.stderr.startswith(plain.stderr)
    (finding,) = json.loads((tmp_path / "out.json").read_text())["findings"]
    assert {"kind", "file", "line", "message", "fix", "related"} <= set(finding)
    assert (finding["file"], finding["line"]) == (str(tmp_path / "project" / "parts.py"), 6)


def test_ctrl_c_still_reports(tmp_path):
    (tmp_path / "endless.py").write_text(ENDLESS)
    process = subprocess.Popen(
        [*COMMAND, tmp_path / "endless.py"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    try:
        assert process.stdout.readline() == "running\n"
        process.send_signal(signal.SIGINT)
        report = process.communicate(timeout=60)[1]
    finally:
        process.kill()
    assert process.returncode == 1
    assert "cut short" in report and "endless.py:6" in report


def test_steps_ends_a_long_run(tmp_path, capsys):
    (tmp_path / "endless.py").write_text(ENDLESS)
    assert main(["explain", "--steps", "12", str(tmp_path / "endless.py")]) == 1
    printed = capsys.readouterr()
    assert printed.out == "" and "`losses` keeps the graph" in printed.err


@pytest.mark.parametrize(
    ("code", "status", "said"),
    [
        ("print('fine')", 0, "No autograd fault found."),
        ("raise SystemExit(0)", 0, "No autograd fault found."),
        ("raise SystemExit(3)", 3, "No autograd fault found."),
        ("raise SystemExit('no data')", 1, "no data"),
        ("{}['key']", 1, "KeyError: 'key'"),
        ("def (", 2, "is not a Python script"),
        (None, 2, "cannot read"),
    ],
)
def test_exit_status(tmp_path, capsys, code, status, said):
    if code:
        (tmp_path / "script.py").write_text(code)
    assert main(["explain", str(tmp_path / "script.py")]) == status
    assert said in capsys.readouterr().err
