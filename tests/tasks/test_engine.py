"""Lesson 12's checks, on its own answers and on other engines, right and wrong."""

import re

import nbformat
import pytest

from autograder.judging.repair import Settings
from autograder.judging.task import judge_task
from autograder.tasks.catalogue import TASKS
from autograder.tasks.engine.step import Step
from tests.masters import ROOT, answer, edit, lesson_names, master, notebook_path, run_cell, starter

LESSON = "12-build-the-engine"
STEPS = {
    s.name: s for s in sorted((t for t in TASKS.values() if issubclass(t, Step)), key=lambda s: s.number)
}
CELLS = {cell.id: cell.source for cell in master(LESSON).cells}
HIDDEN_SEEDS = {name: int(re.findall(r"seed=(\d+)", CELLS[f"check-{s.id}"])[0]) for name, s in STEPS.items()}


def engine(**sources):
    names = lesson_names(LESSON)
    for name, step in STEPS.items():
        run_cell(sources.get(name, answer(step.id)), names)
    return names


def judge(name, names, seed=0):
    verdict = judge_task(STEPS[name], names[name], Settings(seed=seed))
    return verdict.passed, {check.name: check.message for check in verdict.checks}


def edited(name, *pairs):
    return {name: edit(answer(STEPS[name].id), *pairs)}


FREES = "if node.saved and not retain_graph"
# Each with the most lines that the last check may need to show its fault.
WRONG = {
    "records constants": (2, edited("record", "any(tensor.requires_grad for tensor in inputs)", "True")),
    "needs every input": (2, edited("record", "any(", "all(")),
    "saves a copy": (
        4,
        edited("record", "(tensor.storage, tensor.storage.version)", "(Storage(tensor.value), 0)"),
    ),
    "notes version 0": (5, edited("record", "tensor.storage.version", "0")),
    "a sum saves": (4, edited("add", "{}", '{"a": a, "b": b}')),
    "a product saves both": (5, edited("mul", "to_save = {}", 'to_save = {"a": a, "b": b}')),
    "a product saves its own": (3, edited("mul", '["b"] = b', '["b"] = a', '["a"] = a', '["a"] = b')),
    "a product lacks a key": (4, edited("mul", "if b.req", "elif b.req")),
    "no version": (5, edited("add_", "version += 1", "version += 0")),
    "a leaf may change": (2, edited("add_", "raise RuntimeError(LEAF)", "pass")),
    "a change is not recorded": (3, edited("add_", "return record(", "return a or record(")),
    "a new storage": (
        4,
        edited("add_", "a.storage.value += b.value", "a.storage = Storage(a.value + b.value)"),
    ),
    "no version check": (5, edited("unpack", "raise RuntimeError(CHANGED)", "pass")),
    "every version must differ": (5, edited("unpack", "if any(", "if node.saved and all(")),
    "empty means freed": (2, edited("unpack", "node.saved is None", "not node.saved")),
    "one error for both": (4, edited("unpack", "(FREED)", "(CHANGED)")),
    "oldest first": (3, edited("walk_order", "reverse=True", "reverse=False")),
    "order of discovery": (
        4,
        edited("walk_order", "set()", "[]", ".add(", ".append(", "return sorted(", "return found or sorted("),
    ),
    "frees sums": (3, edited("backward", FREES, "if not retain_graph")),
    "never frees": (4, edited("backward", FREES, "if False")),
    "never retains": (4, edited("backward", FREES, "if node.saved")),
    "frees only the root": (5, edited("backward", FREES, f"{FREES} and node is root.node")),
    "overwrites .grad": (3, edited("backward", "(node.leaf.grad or 0) + ", "")),
    "overwrites a part": (3, edited("backward", "gradients.get(next_node, 0) + ", "")),
    "no chain rule": (4, edited("backward", "gradient * derivative", "derivative")),
    "walks a constant": (2, edited("backward", "raise RuntimeError(NO_GRAPH)", "return")),
    "detach copies": (3, edited("detach", "result.storage = a.storage", "pass")),
    "detach keeps the node": (2, edited("detach", "return result", "result.node = a.node; return result")),
    "exp saves its input": (
        4,
        edited("exp", 'saved["result"]', 'math.exp(saved["a"])', '"result": result', '"a": a'),
    ),
    "exp returns nothing": (2, edited("exp", "return ", "")),
    "a quotient saves both": (5, edited("div", "if b.requires_grad", "if True")),
    "a quotient's sign": (3, edited("div", '-saved["a"]', 'saved["a"]')),
}

DEPTH_FIRST = """
def walk_order(start):
    done = []
    def visit(node):
        if node and node not in done:
            for following in node.next_nodes:
                visit(following)
            done.append(node)
    visit(start)
    return reversed(done)
"""
FREES_AT_THE_END = """
def backward(root, retain_graph=False):
    if root.node is None:
        raise RuntimeError(NO_GRAPH)
    nodes = list(walk_order(root.node))
    total = {node: int(node is root.node) for node in nodes}
    for node in nodes:
        for i, following in enumerate(node.next_nodes):
            if following:
                total[following] += node.derivatives[i](unpack(node)) * total[node]
    for node in nodes:
        if node.leaf:
            node.leaf.grad = total[node] if node.leaf.grad is None else node.leaf.grad + total[node]
        elif len(node.saved) > 0 and not retain_graph:
            node.saved = None
"""
OTHER_NAMES = """
def mul(x, y):
    kept = {i: other for i, (own, other) in enumerate([(y, x), (x, y)]) if own.node}
    return record(Tensor(y.value * x.value), (y, x), (lambda s: s[0], lambda s: s[1]), kept)
"""
THROUGH_ADD = """
def add_(a, b):
    if a.node and a.node.leaf:
        raise RuntimeError(LEAF)
    total = a + b
    a.node, a.storage.value, a.storage.version = total.node, total.value, a.storage.version + 1
    return a
"""
RIGHT = {
    "depth first": {"walk_order": DEPTH_FIRST},
    "frees at the end": {"backward": FREES_AT_THE_END},
    "other names and order": {"mul": OTHER_NAMES, "add_": THROUGH_ADD},
}


def test_the_steps_are_numbered_as_in_the_lesson():
    headings = re.findall(r"^## Step (\d+)", "\n".join(CELLS.values()), re.MULTILINE)
    assert [step.number for step in STEPS.values()] == list(map(int, headings))
    assert [f"repair-{step.id}" for step in STEPS.values()] == [
        id for id in CELLS if id.startswith("repair-")
    ]


def test_the_whole_engine_has_under_100_lines():
    sources = [CELLS["setup-engine"], *(answer(step.id) for step in STEPS.values())]
    assert sum(bool(line.strip()) for source in sources for line in source.splitlines()) < 100


@pytest.mark.parametrize("name", STEPS)
def test_a_step_needs_only_the_steps_that_it_names_and_its_starter_fails(name):
    step, names = STEPS[name], lesson_names(LESSON)
    assert all(earlier.number < step.number for earlier in step.needs)
    for earlier in step.needs:
        run_cell(answer(earlier.id), names)
    passed, report = judge(name, run_cell(starter(step.id), names))
    assert not passed and "code" in report and report["where to look"].startswith(f"Start with `{name}`")
    assert judge(name, run_cell(answer(step.id), names))[0]


def test_no_step_passes_in_an_untouched_notebook():
    names = engine(**{name: starter(step.id) for name, step in STEPS.items()})
    assert [name for name in STEPS if judge(name, names)[0]] == []


@pytest.mark.parametrize("fault", WRONG)
def test_a_wrong_step_fails_its_own_check_with_a_short_example(fault):
    lines, sources = WRONG[fault]
    [name] = sources
    passed, report = judge(name, engine(**sources))
    assert not passed and len(report["code"].splitlines()) <= (lines if name in ("backward", "div") else 7)


@pytest.mark.thorough
@pytest.mark.parametrize("fault", WRONG)
def test_the_last_check_finds_every_fault_by_itself_and_names_its_step(fault):
    lines, sources = WRONG[fault]
    [name] = sources
    names = engine(**sources)
    assert not judge(name, names, HIDDEN_SEEDS[name])[0]
    for seed in (0, HIDDEN_SEEDS["div"]):
        passed, report = judge("div", names, seed)
        assert not passed and len(report["code"].splitlines()) <= lines, report["code"]
        assert f"`{name}`" in report["where to look"]


@pytest.mark.parametrize(
    "style",
    [style if style == "depth first" else pytest.param(style, marks=pytest.mark.thorough) for style in RIGHT],
)
def test_an_engine_that_is_written_differently_passes(style):
    names = engine(**RIGHT[style])
    assert [name for name in STEPS if not judge(name, names, HIDDEN_SEEDS[name])[0]] == []


def test_the_example_shows_both_outcomes_and_can_be_pasted():
    names = engine(**WRONG["never retains"][1])
    report = judge("backward", names)[1]
    assert report["PyTorch"].startswith("Nothing raises, and `a.grad` is")
    assert report["your engine"] == "The last line raises the `FREED` error."
    with pytest.raises(RuntimeError, match="a second time"):
        run_cell(report["code"].strip("`"), names)


def test_a_derivative_may_not_read_a_tensor():
    passed, report = judge("mul", engine(**edited("mul", 'saved: saved["b"]', "saved: b.value")))
    assert not passed and "holds on to a tensor" in report["mul"]


def test_correcting_an_earlier_step_takes_only_its_own_cell():
    names = engine(**WRONG["a sum saves"][1])
    assert judge("backward", names)[1]["where to look"].startswith("Step 2 (`add`)")
    assert judge("backward", run_cell(answer("engine-add"), names))[0]


def test_a_fresh_kernel_is_told_which_steps_to_run():
    passed, report = judge("walk_order", run_cell(answer("engine-walk-order"), lesson_names(LESSON)))
    assert not passed and "`record` (step 1), `add` (step 2)" in report["engine"]


def test_a_check_judges_the_function_that_it_is_given_and_changes_no_variable():
    names = run_cell(edit(answer("engine-add"), "def add", "def better"), engine(**WRONG["a sum saves"][1]))
    before = dict(names)
    assert judge_task(STEPS["add"], names["better"], Settings()).passed and names == before
    assert not judge_task(STEPS["add"], None, Settings()).passed


@pytest.mark.thorough
def test_class_grading(tmp_path):
    from tests.classroom.grading import grade

    (tmp_path / "class").mkdir()
    for student, folder in {"blank": "notebooks", "solved": "solutions", "slip": "solutions"}.items():
        notebook = nbformat.read(notebook_path(folder, LESSON), 4)
        for cell in notebook.cells:
            if student == "slip" and cell.id == "repair-engine-exp":
                cell.source = WRONG["exp saves its input"][1]["exp"]
        nbformat.write(notebook, tmp_path / "class" / f"{student}.ipynb")
    rows = grade("12", ROOT, tmp_path / "class", tmp_path / "out", "--workers", 1).rows
    scores = {student: float(row["score"]) for student, row in rows.items()}
    assert scores == {"blank": 0, "solved": 50, "slip": 50 - 3 - 11}
