"""Checks the order of a walk. Any order passes in which a node comes after all that send it a gradient."""

from itertools import islice

from autograder.tasks.engine.agreement import shortest
from autograder.tasks.engine.operations import start_trial
from autograder.tasks.engine.trial import Engine, Mismatch, shown
from autograder.tasks.programs.generating import generate
from autograder.tasks.programs.program import Program, variables_of
from autograder.tasks.programs.running import run_on_pytorch


def check_orders(engine: Engine, seed: int, count: int) -> None:
    programs = islice(generate(seed, ["+"], longest=9), count)
    if failing := [program for program in programs if _mismatch(engine, program)]:
        _check_order(engine, shortest(failing, lambda program: _mismatch(engine, program)))
        _check_order(engine, failing[0])  # reached only by an engine that differs from run to run


def _mismatch(engine: Engine, program: Program) -> bool:
    try:
        _check_order(engine, program)
    except Mismatch:
        return True
    return False


def _check_order(engine: Engine, program: Program) -> None:
    real, root = run_on_pytorch(program), program[-1].name
    if real is None or not real.variables[root].requires_grad:
        return
    edges = {
        line.name: [name for name in line.reads if real.variables[name].requires_grad] for line in program
    }
    wanted = [root]
    for name in wanted:
        wanted += [following for following in dict.fromkeys(edges[name]) if following not in wanted]
    trial = start_trial(engine, program)
    trial.run(f"order = list(walk_order({root}.node))")
    labels = {id(node): name for name in variables_of(program) if (node := trial.names[name].node)}
    order = [labels.get(id(node)) or shown(node).strip("`") for node in trial.names["order"]]
    got = f"The order is {_listed(order)}." if order else "The list is empty."
    if sorted(order) != sorted(wanted):
        rule = "The list must hold every node that the walk can reach, once each, and nothing else."
        trial.fail(rule, f"`order` holds the nodes of {_listed(sorted(wanted))}.", got)
    for name in order:
        for following in edges[name]:
            if order.index(following) < order.index(name):
                rule = "A node comes too early: a part of its gradient has not arrived yet."
                trial.fail(rule, f"The node of `{name}` comes before the node of `{following}`.", got)


def _listed(names: list[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)
