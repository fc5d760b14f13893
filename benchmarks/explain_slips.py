"""How `explain` does on programs of your choice, with common slips put into them.

Run with `.venv/bin/python benchmarks/explain_slips.py PROGRAM.py...`. Each program must be one file, sound,
seeded, and a few seconds long. It is run many times, in an empty folder. This needs `fork`, so not Windows.

Nobody labels a slip. It is a fault if a plain run then raises, has other losses, or holds three times the
nodes.
"""

import argparse
import ast
import gc
import io
import json
import multiprocessing
import random
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import chdir, redirect_stderr, suppress
from pathlib import Path
from types import FrameType
from typing import Any, NamedTuple
from unittest.mock import patch

import torch

sys.path.insert(0, str(Path(__file__).parents[1]))

from autograder.explaining.accounts.nodes import node_behind
from autograder.measuring.reach import everything_under
from benchmarks.slips import Program, Slip
from tests.explain.running import run_source

MOST_SECONDS = 60


class Behaviour(NamedTuple):
    error: str
    losses: list[str]
    most_nodes: int


def in_a_child(action: Callable[..., Any], *arguments: Any) -> Any:
    """None if it dies, or takes too long."""

    def answer() -> None:
        with tempfile.TemporaryDirectory() as folder, chdir(folder), redirect_stderr(io.StringIO()):
            sender.send(action(*arguments))

    receiver, sender = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("fork").Process(target=answer)
    child.start()
    sender.close()
    try:
        return receiver.recv() if receiver.poll(MOST_SECONDS) else None
    except EOFError:
        return None
    finally:
        child.join(1)
        child.kill()


def lines_of(source: str) -> tuple[set[int], set[int]]:
    """Those that run, and those that assign a tensor with a graph to a name."""
    names = {
        node.lineno: node.targets[0].id
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name)
    }
    ran, with_graph, previous = set(), set(), {}

    def trace(frame: FrameType, event: str, _: object) -> Callable[..., Any] | None:
        if Path(frame.f_code.co_filename).name != "script.py":
            return None
        line, previous[id(frame)] = previous.get(id(frame)), frame.f_lineno
        if line in names and line not in with_graph:
            value = frame.f_locals.get(names[line])
            if isinstance(value, torch.Tensor) and node_behind(value):
                with_graph.add(line)
        ran.add(frame.f_lineno)
        return trace

    before = sys.gettrace()
    sys.settrace(trace)
    run_source(source, watched=False)
    sys.settrace(before)
    return ran, with_graph


def live_nodes() -> int:
    tensors = (found for found in gc.get_objects() if issubclass(type(found), torch.Tensor))
    return len(everything_under(map(node_behind, tensors)).operations)


def behaviour_of(source: str) -> Behaviour:
    losses, nodes, backward = [], [0], torch.autograd.backward

    def recorded(roots: Any, *arguments: Any, **options: Any) -> None:
        losses.append(f"{float((roots if torch.is_tensor(roots) else roots[0]).detach().abs().sum()):.5g}")
        if len(losses) in (7, 19, 47):
            nodes.append(live_nodes() - before)
        backward(roots, *arguments, **options)

    gc.collect()
    before = live_nodes()
    with patch("torch.autograd.backward", recorded):
        return Behaviour(run_source(source, watched=False).error, losses, max(nodes))


def report_on(source: str) -> dict[str, Any]:
    return run_source(source).report.as_json()


def effect_of(changed: Behaviour, sound: Behaviour) -> str:
    if changed.error:
        return "raises"
    if changed.losses != sound.losses:
        return "changes training"
    return "keeps graphs" if changed.most_nodes > 3 * sound.most_nodes else "none seen"


def import_for(source: str) -> None:
    """Once, so that no child has to."""
    for node in ast.parse(source).body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            with suppress(ImportError, SyntaxError):
                exec(ast.unparse(node), {})
    torch.optim.SGD([torch.zeros(1)])  # the first optimizer imports the compiler
    gc.freeze()


def sample(slips: Iterator[Slip], seed: str, most: int) -> list[Slip]:
    by_name, choose = defaultdict(list), random.Random(seed)
    for slip in slips:
        by_name[slip.name].append(slip)
    return [slip for alike in by_name.values() for slip in choose.sample(alike, min(most, len(alike)))]


def trials_of(path: Path, seed: int, most: int) -> Iterator[dict[str, Any]]:
    source = path.read_text()
    import_for(source)
    sound = in_a_child(behaviour_of, source)
    if not sound or sound.error or sound != in_a_child(behaviour_of, source):
        print(f"{path} is left out: it fails, takes too long, or does not run the same way twice.")
        return
    for slip in sample(Program(source, *in_a_child(lines_of, source)).slips(), f"{seed}{source}", most):
        changed = in_a_child(behaviour_of, slip.source)
        if changed and (report := in_a_child(report_on, slip.source)):
            lines = [finding["line"] for finding in report["findings"]]
            listed = slip.culprits.intersection(line["line"] for line in report["checked"]["assumed"])
            verdict = "listed" if listed else "no word"
            if lines:
                verdict = "located" if lines[0] in slip.culprits else "elsewhere"
            yield {"program": str(path), "slip": slip.name, "line": slip.line, "verdict": verdict} | {
                "effect": effect_of(changed, sound),
                "culprits": sorted(slip.culprits),
                "error": changed.error,
                "source": slip.source,
                "report": report,
            }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("programs", nargs="+", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--each", type=int, default=1, help="the most slips of one sort in one program")
    parser.add_argument("--log", type=argparse.FileType("a"), help="gets a line of JSON for each slip")
    options, counts = parser.parse_args(), defaultdict(Counter)
    torch.set_num_threads(1)
    for program in options.programs:
        for trial in trials_of(program, options.seed, options.each):
            counts[trial["effect"]][trial["verdict"]] += 1
            if options.log:
                print(json.dumps(trial), file=options.log, flush=True)
    verdicts = ("located", "elsewhere", "listed", "no word")
    print(f"torch {torch.__version__}\n\n| effect | {' | '.join(verdicts)} |\n{'| --- ' * 5}|")
    for effect, found in sorted(counts.items()):
        print(f"| {effect} | {' | '.join(str(found[verdict]) for verdict in verdicts)} |")
