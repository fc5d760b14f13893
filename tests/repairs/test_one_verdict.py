"""Neither the machine's devices, nor the devices and dtypes that a repair names, decide its verdict."""

import json
import re
from pathlib import Path

import pytest
import torch

from autograder.cli import main
from autograder.exercises.catalogue import EXERCISES
from autograder.internals.placement import CPU
from autograder.judging.repair import Settings, judge_repair
from autograder.judging.runs import Runner
from tests.masters import answer, edit, load
from tests.repairs.judge import devices, failures, verdict_of
from tests.repairs.test_every_exercise import WRONG

FILES = sorted(Path(__file__).with_name("files").glob("*/*.py"))
EXERCISE = "logistic-loop"
HEAD = "def train(model, optimizer, images, labels, epochs):"
TEMPLATE = f"""\
import numpy as np
from torch.utils.data import DataLoader, TensorDataset
device = "cuda" if torch.cuda.is_available() else "cpu"
kept = []
CELL
{HEAD}
    BEFORE
    for epoch in range(epochs):
        optimizer.zero_grad()
        loss = cross_entropy(model(images), labels)
        loss.backward()
        optimizer.step()
        AFTER
"""


def repair(cell="", before="pass", after="pass", images="images"):
    return edit(TEMPLATE, "CELL", cell, "BEFORE", before, "AFTER", after, "model(images)", f"model({images})")


SHUFFLED = "images, labels = next(iter(DataLoader(TensorDataset(images, labels), len(labels), True{})))"
CHECKPOINT = "torch.utils.checkpoint.checkpoint(lambda x: (x * 1).to(device) ** 1, {}, use_reentrant=False)"
SOUND = {
    "numpy logging": repair(after="kept.append(loss.detach().numpy())"),
    "np.asarray": repair(after="kept.append(np.asarray(loss.detach()).mean())"),
    "from_numpy": repair(images="torch.from_numpy(images.numpy())"),
    ".cpu()": repair(images="images.cpu()"),
    "the model sent to the CPU": repair(before="model.cpu()"),
    "a tensor of the cell": repair("ones = torch.ones(64)", images="images * ones"),
    "a tensor of the cell, on its device": repair(
        "eye = torch.eye(64, device=device)", images="images @ eye"
    ),
    "a total in the cell": repair("total = torch.zeros(1, device=device)", after="total.add_(loss.detach())"),
    "a fresh tensor": repair(images="images + torch.zeros(64)"),
    "a shuffled loader": repair(before=SHUFFLED.format("")),
    "a pinning loader": repair(before=SHUFFLED.format(", pin_memory=True")),
    "a generator": repair(after="torch.rand(3, device='cuda', generator=torch.Generator('cuda'))"),
    "a generator of the cell": repair(
        "g = torch.Generator()", after="torch.rand(3, generator=g, device=device)"
    ),
    "inputs.cuda()": repair(images="images.cuda()"),
    "all on .cuda()": repair(before="model.cuda(); images, labels = images.cuda(0), labels.to('cuda:0')"),
    "the usual device": repair(before="model.to(device); images = images.to(device=device)"),
    "choose_device": repair("from autograder import choose_device", images="images.to(choose_device())"),
    "a Mac's device": repair(before="model.to('mps')"),
    "a default device": repair(before="torch.set_default_device('cuda')", images="images + torch.zeros(64)"),
    "a device block": repair(before="with torch.device('cuda'): images = images + torch.zeros(64)"),
    "CUDA's own meter": repair(after="torch.cuda.synchronize(); print(torch.cuda.max_memory_allocated())"),
    "a device in a checkpoint": repair(images=CHECKPOINT.format("images.requires_grad_()")),
    ".to(float32)": repair(images="images.to(torch.float32)"),
    ".to(device, float)": repair(before="model.to(device, torch.float); images = images.to(device).float()"),
    ".type": repair(images="images.type(torch.FloatTensor)"),
    ".type, for CUDA": repair(images="images.type('torch.cuda.FloatTensor')"),
    "FloatTensor": repair(images="torch.FloatTensor(images.cpu())"),
    "NumPy's float32": repair(images="torch.from_numpy(images.numpy().astype(np.float32))"),
    "float32 asserted": repair(before="assert images.dtype == torch.float32"),
    "float32 midway": repair(after="if epoch == 3: model.float(); images = images.float()"),
    "float32 and back": repair(before="model.float().double()"),
    "float32 by default": repair(
        before="torch.set_default_dtype(torch.float32)", images="images @ torch.eye(64)"
    ),
    "a branch on the cell's device": repair(before="if device == 'cuda': torch.cuda.get_allocator_backend()"),
    "the cell's device, asserted": repair(before="assert images.to(device).device.type == device"),
    "the device's name": repair(before="torch.cuda.get_device_name(torch.cuda.current_device())"),
    "imported by name": repair("from torch.cuda import synchronize", after="synchronize()"),
    "indices of the cell": repair("rows = torch.arange(256, device=device)", images="images[rows]"),
    "a gradient of the cell": edit(
        repair("one = torch.ones((), device=device)"), "backward()", "backward(one)"
    ),
    "autocast": edit(repair(images="images.float()"), "loss = c", "with torch.autocast(device): loss = c"),
    "float32, with bad batches skipped": edit(
        repair(images="images.float()"),
        "loss = c",
        "try: loss = c",
        "loss.backward()",
        "except RuntimeError: continue\n        loss.backward()",
    ),
    "a history of ten": repair(after="kept.append(images * 1); del kept[:-10]"),
    "two snapshots": repair(before="two = []", after="if epoch in (5, 10): two.append(images * 1)"),
    "float64": repair(before="model.double()", images="images.double()"),
    "a cache at epoch 10": repair(after="if epoch == 10: kept.append(torch.ones(10**5))"),
    "a cache halfway": repair(after="if epoch == epochs // 2: kept.append(torch.ones(10**5))"),
    "a buffer that is emptied": repair(after="kept.append(images * 1); epoch % 7 or kept.clear()"),
    "the latest snapshot": repair(after="if epoch % 10 == 5: kept[:] = [images * 1]"),
}
LEAKS = {
    "on the CPU": repair(after="kept.append((images * 1).detach().cpu())"),
    "on a named GPU": repair(after="kept.append(torch.ones(10**4, device='cuda'))"),
    "through NumPy": repair(after="kept.append((images * 1).numpy())"),
    "in float32": repair(before="model.float(); images = images.float()", after="kept.append(images * 1)"),
    "in the second half": repair(after="if epoch >= epochs // 2: kept.append(images * 1)"),
    **{
        f"when {when}": repair(after=f"if {when}: kept.append(images * 1)")
        for when in ("epoch % 3 == 0", "epoch % 7 == 6", "epoch % 10 == 9", "epoch % 15 == 0")
    },
}


@devices
@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_a_file_gets_the_verdict_in_its_name(path, device, tmp_path):
    status = main(["check", path.parent.name, str(path), "--device", device, "--json", str(tmp_path / "out")])
    passes = path.stem.startswith("pass")
    assert (status, json.loads((tmp_path / "out").read_text())["passed"]) == (int(not passes), passes)


@devices
@pytest.mark.parametrize("name", SOUND)
def test_a_sound_repair_passes_whatever_it_names(name, device):
    verdict = verdict_of(EXERCISE, SOUND[name], device=device)
    assert failures(verdict) == {} and verdict.passed
    if "ATen_cuda" not in verdict.note:  # the stand-in device has no generator of its own
        assert verdict.memory.device.startswith(device.upper()), verdict.note


@devices
@pytest.mark.parametrize("name", LEAKS)
def test_a_leak_fails_wherever_it_is(name, device):
    verdict = verdict_of(EXERCISE, LEAKS[name], device=device)
    assert list(failures(verdict)) == ["memory"] and verdict.memory.device.startswith(device.upper())


def test_a_rare_leak_is_described_as_one():
    message = failures(verdict_of(EXERCISE, LEAKS["when epoch % 15 == 0"]))["memory"]
    assert "131,072 bytes at a time, 5 times in 62 epochs" in message


@pytest.mark.cuda
def test_a_leak_on_the_gpu_alone_fails():
    source = repair(after="if images.is_cuda: kept.append(images * 1)")
    assert "Peak CUDA memory" in failures(verdict_of(EXERCISE, source, device="cuda"))["memory"]


@pytest.mark.cuda
def test_trouble_on_the_gpu_alone_costs_only_its_figure():
    source = repair(after="if images.is_cuda: raise torch.OutOfMemoryError('CUDA out of memory')")
    verdict = verdict_of(EXERCISE, source, device="cuda")
    assert verdict.passed and verdict.memory.device.startswith("CPU") and "out of memory" in verdict.note


@devices
def test_a_call_that_needs_a_gpu_fails_on_every_machine(device):
    failed = failures(verdict_of(EXERCISE, repair(after="torch.cuda.current_stream()"), device=device))
    assert "graded on the CPU" in failed["runs"]


@devices
def test_the_learners_own_default_device_is_kept(device):
    torch.set_default_device(device)
    try:
        assert verdict_of(EXERCISE, repair(), device=device).passed
        assert torch.ones(1).device.type == device
    finally:
        torch.set_default_device(None)


@devices
@pytest.mark.parametrize(
    "conversion", ["pass", "model.float(); inputs, held_out = inputs.float(), held_out.float()"]
)
def test_a_further_run_does_not_spoil_a_list_of_the_cell(conversion, device):
    source = "curve = []\n" + edit(answer("validation-curve"), "curve = []", conversion)
    assert failures(verdict_of("validation-curve", source, device=device)) == {}


@pytest.fixture
def in_float32(monkeypatch):
    monkeypatch.setattr(Runner, "run_as_written", lambda runner: runner.run(torch.float32, CPU))


@pytest.mark.parametrize("exercise", EXERCISES)
def test_every_answer_passes_in_float32(exercise):
    source = re.sub(
        r"(def train.*\n)", r"\1    assert torch.ones(1).dtype == torch.float32\n", answer(exercise)
    )
    verdict = judge_repair(exercise, load(exercise, source), Settings(epochs=8))
    assert failures(verdict) == {} and verdict.dtype == torch.float32


@pytest.mark.thorough
@pytest.mark.parametrize(("exercise", "source"), [(a[0], a[3]) for a in WRONG if "1e-12" not in a[3]])
def test_no_wrong_repair_hides_in_float32s_tolerance(in_float32, exercise, source):
    assert not verdict_of(exercise, source).passed


def test_a_mistake_in_a_float32_repair_is_reported_and_not_its_dtype():
    source = edit(repair(images="images.float()"), "loss.backward()", "loss.backwards()")
    assert "backwards" in failures(verdict_of(EXERCISE, source))["runs"]


def test_a_mistake_in_a_float64_repair_is_reported_and_not_its_dtype():
    source = edit(repair(images="images.double()"), "loss.backward()", "loss.backwards()")
    assert "backwards" in failures(verdict_of(EXERCISE, source))["runs"]


HELPER = (FILES[0].parents[1] / "energy-and-force/pass_final_report_with_create_graph.py").read_text()
REPORTS = {
    "the helper, every fifth epoch": (
        "energy-and-force",
        edit(HELPER, "optimizer.step()", "optimizer.step()\n        epoch % 5 or predict_ef(model, r)"),
    ),
    "a last force": (
        "energy-and-force",
        answer("energy-and-force") + "\n    grad(model(r).sum(), r, create_graph=True)",
    ),
    "a last gradient norm": (
        EXERCISE,
        repair() + "    torch.autograd.grad(model(images).sum(), model.weight, create_graph=True)",
    ),
    "a last sum over the batches": (
        "running-mean",
        answer("running-mean") + "\n    sum(encoder(x).sum() for x, _ in batches).backward()",
    ),
    "a last backward": ("weighted-tasks", answer("weighted-tasks") + "\n    model(inputs).sum().backward()"),
    "a last encoding": (
        "ppo-deferred-encoder",
        answer("ppo-deferred-encoder") + "\n    model.encode(observations)",
    ),
}


@pytest.mark.parametrize("name", REPORTS)
def test_a_report_may_take_one_more_gradient(name):
    assert failures(verdict_of(*REPORTS[name])) == {}


def test_a_shared_helper_does_not_excuse_keeping_the_losss_graph():
    source = edit(
        answer("energy-and-force"),
        *("def train", "def d(y, x):\n    return grad(y, x, create_graph=True)\ndef train"),
        *("grad(predicted.sum(), r, create_graph=True)", "d(predicted.sum(), r)"),
        *("loss.backward()", "d(loss, model[0].weight); loss.backward()"),
    )
    assert "never differentiated" in failures(verdict_of("energy-and-force", source))["no retention"]
