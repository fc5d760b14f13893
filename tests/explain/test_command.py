"""`autograder explain`."""

import json
import signal
import subprocess
import sys

import pytest

from autograder.cli import main

COMMAND = [sys.executable, "-m", "autograder", "explain"]
ALL_CLEAR = "No autograd fault found"
SOUND = """\
import torch
weight = torch.ones(1, requires_grad=True)
optimizer = torch.optim.SGD([weight], lr=0.1)
for _ in range(8):
    optimizer.zero_grad()
    weight.exp().backward()
    optimizer.step()
"""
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
        "import os, sys; print('torch' in sys.modules); import torch, parts\n"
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
        (SOUND, 0, ALL_CLEAR),
        (SOUND + "raise SystemExit(0)", 0, ALL_CLEAR),
        (SOUND + "raise SystemExit(3)", 3, ""),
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


@pytest.mark.parametrize(
    ("code", "options", "gap"),
    [
        ("print('fine')", [], "No backward call"),
        (SOUND + "{}['key']", [], "not explained"),
        (SOUND + "raise KeyboardInterrupt", [], "cut short"),
        (SOUND + "raise SystemExit('the loss is nan')", [], "exit status 1"),
        (SOUND, ["--steps", "1"], "second update"),
        (
            SOUND + "import subprocess, sys; subprocess.run([sys.executable, '-S', '-c', ''])",
            [],
            "child process",
        ),
    ],
)
def test_no_all_clear_for_a_run_that_was_not_seen_whole(tmp_path, capsys, code, options, gap):
    (tmp_path / "script.py").write_text(code)
    main(["explain", str(tmp_path / "script.py"), "--json", str(tmp_path / "out.json"), *options])
    assert gap in " ".join(json.loads((tmp_path / "out.json").read_text())["checked"]["gaps"])
    assert ALL_CLEAR not in capsys.readouterr().err


def test_the_json_never_replaces_the_program(tmp_path, capsys):
    script = tmp_path / "script.py"
    script.write_text(SOUND)
    assert main(["explain", str(script), "--json", str(script)]) == 2
    assert script.read_text() == SOUND and "the program itself" in capsys.readouterr().err


def test_the_report_reaches_stderr_whatever_the_program_does_to_its_streams(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(sys, "stdout", sys.stdout), monkeypatch.setattr(sys, "stderr", sys.stderr)
    closing = "import sys\nwith open(__file__ + '.log', 'w') as sys.stdout:\n    sys.stderr = sys.stdout\n"
    (tmp_path / "script.py").write_text(SOUND + closing)
    assert main(["explain", str(tmp_path / "script.py")]) == 0
    assert ALL_CLEAR in capsys.readouterr().err


@pytest.fixture
def package(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my_models").mkdir()
    for name, code in {
        "__init__": "",
        "parts": "import torch\nfeatures = torch.ones(1, requires_grad=True).exp()\n"
        "head = torch.ones(1, requires_grad=True)",
        "train": "from .parts import *\nfor _ in range(2):\n    (features * head).backward()\n",
        "broken": "def (",
        "needy": "import a_missing_dependency",
    }.items():
        (tmp_path / "my_models" / f"{name}.py").write_text(code)
    yield tmp_path / "my_models"
    for name in [name for name in sys.modules if name.startswith("my_models")]:
        del sys.modules[name]


def test_a_module_runs_with_its_relative_imports(package):
    assert main(["explain", "-m", "my_models.train", "--json", "out.json"]) == 1
    (finding,) = json.loads((package.parent / "out.json").read_text())["findings"]
    assert (finding["kind"], finding["file"], finding["line"]) == ("built-once", str(package / "parts.py"), 2)


def test_a_package_sees_what_python_m_would_show_it(package, capsys):
    (package / "__init__.py").write_text("import sys\nprint(sys.argv)")
    (package / "__main__.py").write_text(
        "import sys\nprint(sys.argv, sys.path[0], __name__, __file__, __package__, __spec__.name, __cached__)"
    )
    plain = subprocess.run([sys.executable, "-m", "my_models", "-m", "3"], capture_output=True, text=True)
    assert main(["explain", "-m", "my_models", "--", "-m", "3"]) == 0
    assert capsys.readouterr().out == plain.stdout


@pytest.mark.parametrize(
    ("name", "status", "said"),
    [
        ("my_models.absent", 2, "there is no module my_models.absent"),
        ("absent.train", 2, "there is no module absent.train"),
        ("my_models", 2, "there is no module my_models.__main__"),
        ("absent.py", 2, "leave out `.py`"),
        ("my_models/train.py", 2, "is not the name of a module"),
        (".train", 2, "is not the name of a module"),
        ("my_models.broken", 2, "is not a Python module"),
        ("sys", 2, "has no Python code"),
        ("my_models.needy", 1, "No module named 'a_missing_dependency'"),
    ],
)
def test_a_module_that_cannot_run(package, capsys, name, status, said):
    assert main(["explain", "-m", name]) == status
    assert said in capsys.readouterr().err


OBSERVANT = """\
import atexit, multiprocessing, os, pickle, signal, sys, threading, traceback

class Settings:
    pass

def describe(value):
    return type(value).__name__

def late(name):
    print(name, sys.argv, sys.path[0], describe(pickle.loads(pickle.dumps(Settings()))), flush=True)

if __name__ == "__main__":
    print(__spec__, __package__, __cached__, signal.getsignal(signal.SIGTERM), flush=True)
    if os.fork() == 0:
        sys.exit()
    os.wait()
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        print(pool.map(describe, [Settings()]))
    atexit.register(late, "at exit")
    threading.Thread(target=lambda: (threading.main_thread().join(), late("on a thread"))).start()
    sys.excepthook = lambda kind, error, trace: print(repr(error), traceback.format_tb(trace))
    raise KeyError("mine")
"""


def test_the_program_cannot_tell_that_it_is_watched(tmp_path):
    (tmp_path / "observant.py").write_text(OBSERVANT)
    options = {"cwd": tmp_path, "capture_output": True, "text": True}
    plain = subprocess.run([sys.executable, "./observant.py", "-x"], **options)
    watched = subprocess.run([*COMMAND, "./observant.py", "--", "-x"], **options)
    assert "at exit" in plain.stdout and "on a thread" in plain.stdout
    assert (watched.returncode, watched.stdout) == (1, plain.stdout.replace("/./", "/"))
    assert watched.stderr.count("The run ended with KeyError") == 1


@pytest.mark.thorough
def test_a_program_that_imports_the_verbs_before_torch_is_watched_and_its_blocks_count(tmp_path):
    (tmp_path / "script.py").write_text(
        "from autograder import explain\nimport torch\nweight = torch.ones(1, requires_grad=True)\n"
        "weight.exp().backward()\nwith explain():\n    weight.detach().backward()\n"
    )
    ended = subprocess.run([*COMMAND, "script.py", "--json", "out.json"], cwd=tmp_path, capture_output=True)
    result = json.loads((tmp_path / "out.json").read_text())
    assert ended.returncode == 1 and [finding["line"] for finding in result["findings"]] == [6]
    assert result["checked"]["backward_calls"] == 2


def test_an_option_of_the_programs_is_refused_with_the_way_to_pass_it(capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["explain", "train.py", "--lr=0.1"])
    assert "--lr=0.1. Put the program's own options after `--`" in capsys.readouterr().err


def test_a_warning_from_the_engine_is_not_pinned_on_the_watch(tmp_path):
    (tmp_path / "cycle.py").write_text(
        "import torch\ntorch.ones(1, requires_grad=True).exp().backward(create_graph=True)\n"
    )
    options = {"cwd": tmp_path, "capture_output": True, "text": True}
    plain = subprocess.run([sys.executable, "cycle.py"], **options)
    assert "reference cycle" in plain.stderr
    assert subprocess.run([*COMMAND, "cycle.py"], **options).stderr.startswith(plain.stderr)
