"""Lesson 12: the steps of a small autograd engine."""

from dataclasses import replace
from random import Random

from autograder.tasks.engine.agreement import compare_programs
from autograder.tasks.engine.operations import (
    compare_operation,
    expect_derivatives,
    inputs_in_every_role,
    start_trial,
)
from autograder.tasks.engine.ordering import check_orders
from autograder.tasks.engine.step import Step
from autograder.tasks.engine.trial import Engine, Trial
from autograder.tasks.programs.program import OPERATIONS


class Record(Step):
    id, name, number = "engine-record", "record", 1
    hints = (
        "There are two cases. If no input requires a gradient, there is nothing to do but return `result`.",
        "`Node` takes three things: a list with the `.node` of each input, the derivatives, and a new dict.",
        "The new dict has the keys of `to_save`. "
        "Each value is a pair: a storage, and that storage's version now.",
    )

    def examine(self, engine: Engine, seed: int) -> str:
        version = Random(seed).randint(1, 9)
        derivatives = "derivatives = [lambda saved: 1, lambda saved: 2]"
        for inputs in inputs_in_every_role("ab", seed):
            trial = start_trial(engine, inputs)
            trial.run(f"b.storage.version = {version}", "c = Tensor(1.0)", derivatives)
            trial.run('returned = record(c, [a, b], derivatives, {"right": b})')
            trial.expect("returned is c", True, "`record` must return the result that it was given.")
            in_graph = any(line.operation == "leaf" for line in inputs)
            rule = "The result gets a node exactly when at least one input requires a gradient."
            trial.expect("c.node is not None", in_graph, rule)
            if in_graph:
                rule = "A node has one edge for each input: that input's `.node`, even if it is `None`."
                trial.expect("list(c.node.next_nodes) == [a.node, b.node]", True, rule)
                trial.expect("list(c.node.derivatives) == derivatives", True, "A node keeps its derivatives.")
                trial.expect("c.node.leaf is None", True, "The result of an operation is not a leaf.")
                rule = "For each name in `to_save`, save the storage itself, and its version now."
                trial.expect("list(c.node.saved)", ["right"], rule)
                trial.expect('c.node.saved["right"][0] is b.storage', True, rule)
                trial.expect('c.node.saved["right"][1]', version, rule)
        trial = Trial(engine, "a = Tensor(2.0, requires_grad=True)")
        trial.run("c = record(Tensor(2.0), [a], [lambda saved: 1], {})")
        trial.expect("c.node.saved", {}, "An operation may have one input, and may save nothing.")
        trial.run("old_node = c.node", "record(c, [c], [lambda saved: 1], {})")
        rule = "The result may be an input too. The edge then leads to the node that it had before."
        trial.expect("c.node.next_nodes[0] is old_node", True, rule)
        return "It makes a node when one is needed, with its edges and what it saves."


class Add(Step):
    id, name, number = "engine-add", "add", 2
    needs = (Record,)
    hints = (
        "The starter makes the right result. Pass that result through `record`.",
        "If `a` grows by a little, by how much does `a + b` grow? Does that depend on `a` or `b`?",
        "A derivative is a function even when it is constant: `lambda saved: 1`. "
        "An empty dict saves nothing.",
    )

    def examine(self, engine: Engine, seed: int) -> str:
        compare_operation(engine, "+", "ab", seed)
        return "Its value, its derivatives and what it saves are the same as in PyTorch."


class Mul(Step):
    id, name, number = "engine-mul", "mul", 3
    needs = (Record,)
    hints = (
        "Write down both derivatives of `a * b`. Which value does each of them read?",
        "The derivative for `a` is called only if `a` requires a gradient. What must be saved in that case?",
        "Start with an empty dict, and use one `if` for each input. "
        "Each `if` tests one input and saves the other.",
    )

    def examine(self, engine: Engine, seed: int) -> str:
        compare_operation(engine, "*", "ab", seed)
        return "Its value, its derivatives and what it saves are the same as in PyTorch."


class AddInPlace(Step):
    id, name, number = "engine-add-in-place", "add_", 4
    needs = (Record,)
    hints = (
        "Make no new tensor and no new storage. Change two fields of `a.storage`.",
        "`a` is a leaf that requires a gradient if it has a node, and that node's `.leaf` is not `None`.",
        "End as `add` does, with `a` itself as the result.",
    )

    def examine(self, engine: Engine, seed: int) -> str:
        for first, second in inputs_in_every_role("ab", seed):
            start, amount = float(first.operands[0]), float(second.operands[0])
            if first.operation == "leaf":
                trial = start_trial(engine, (first, second))
                trial.expect_error(
                    "a += b", "leaf", "A leaf that requires a gradient cannot change in place."
                )
                trial.expect("(a.value, a.storage.version)", (start, 0), "Raise before you change anything.")
                trial = start_trial(engine, (replace(first, name="x"), second))
                trial.run("a = record(Tensor(x.value), [x], [lambda saved: 1], {})  # not a leaf")
            else:
                trial = start_trial(engine, (first, second))
            trial.run("before, storage, old_node = a, a.storage, a.node", "a += b")
            trial.expect("a is before", True, "`add_` must return the tensor that it changed.")
            trial.expect("a.storage is storage", True, "The tensor must keep its storage.")
            trial.expect("a.value", start + amount, "The value is wrong.")
            trial.expect("a.storage.version", 1, "Each change in place adds 1 to the version.")
            trial.expect("(b.value, b.storage.version)", (amount, 0), "`b` must stay as it is.")
            inputs = {"old_node": trial.names["old_node"], "b": trial.names["b"].node}
            wanted = {name: (node, 1.0) for name, node in inputs.items() if node}
            trial.expect(
                "a.requires_grad", bool(wanted), "The sum needs a gradient exactly when an input does."
            )
            if wanted:
                trial.expect(
                    "a.node is not old_node", True, "The change is an operation, and needs its own node."
                )
                trial.expect("a.node.saved", {}, "An addition saves nothing.")
                expect_derivatives(trial, "a", wanted, {})
            trial.run("a += 0")
            trial.expect("a.storage.version", 2, "Each change in place adds 1 to the version, even `+= 0`.")
        return "It changes the storage, counts the change, records it, and refuses a leaf."


class Unpack(Step):
    id, name, number = "engine-unpack", "unpack", 5
    hints = (
        "Test for a freed node first. An empty dict is not the same as `None`.",
        "Each entry of `node.saved` has two versions: the one in the pair, and the one "
        "that its storage has now.",
        "Compare versions, not values. Leave `node.saved` as it is: freeing belongs to step 7.",
    )

    def examine(self, engine: Engine, seed: int) -> str:
        first, second = map(float, Random(seed).sample(range(2, 8), 2))

        def saved_pair(version: int = 0) -> Trial:
            trial = Trial(engine, f"a, b = Storage({first}), Storage({second})")
            if version:
                trial.run(f"b.version = {version}")
            trial.run(f'node = Node([], [], {{"a": (a, 0), "b": (b, {version})}})')
            return trial

        numbers, trial = {"a": first, "b": second}, saved_pair()
        trial.expect("unpack(node)", numbers, "`unpack` returns each saved number under its name.")
        trial.run("unpack(node)")
        trial.expect("unpack(node)", numbers, "`unpack` must not free or change the node.")
        trial = Trial(engine, "node = Node([], [], {})")
        trial.expect("unpack(node)", {}, "A node that saved nothing has lost nothing.")
        trial = saved_pair()
        trial.run("node.saved = None")
        trial.expect_error("unpack(node)", "freed", "A freed node cannot give its numbers.")
        for name in numbers:
            trial = saved_pair()
            trial.run(f"{name}.version += 1")
            trial.expect_error("unpack(node)", "changed", "A storage has changed since it was saved.")
        trial = saved_pair(Random(seed).randint(1, 9))
        trial.expect("unpack(node)", numbers, "A change before the save does no harm.")
        return "It returns the saved numbers, and raises each of the two errors when it should."


class WalkOrder(Step):
    id, name, number = "engine-walk-order", "walk_order", 6
    needs = (Record, Add)
    hints = (
        "Do two things, one after the other: find all the nodes, then sort them.",
        "Keep a set of the nodes found, and a list of those still to visit. "
        "Skip `None` and what you have found.",
        "`sorted` takes `key=` and `reverse=`. The newest node has the highest `.number`.",
    )

    def examine(self, engine: Engine, seed: int) -> str:
        check_orders(engine, seed, 120)
        return "In every graph that was tried, each node comes once, and only when its gradient is complete."


class Backward(Step):
    id, name, number = "engine-backward", "backward", 7
    needs = (Record, Add, Mul, AddInPlace, Unpack, WalkOrder)
    hints = (
        "Keep a dict from each node to the gradient that has reached it in this call. "
        "It starts as `{root.node: 1.0}`.",
        "`zip(node.next_nodes, node.derivatives)` pairs each edge with its derivative. "
        "Skip the edges that are `None`.",
        "Add in two places, and never overwrite: in your dict, and in a leaf's "
        "`.grad`, which starts as `None`.",
        "Set `node.saved = None` only if the graph is not retained and the node has saved something.",
    )

    def examine(self, engine: Engine, seed: int) -> str:
        return compare_programs(engine, seed, 250, ("+", "*", "+=", "backward", "retain"))


class Detach(Step):
    id, name, number = "engine-detach", "detach", 8
    hints = (
        "The starter makes a copy. Which object holds both the value and the version?",
        "Make a new `Tensor`, then replace one of its fields.",
    )

    def examine(self, engine: Engine, seed: int) -> str:
        for inputs in inputs_in_every_role("a", seed):
            trial = start_trial(engine, inputs)
            trial.run("node, storage = a.node, a.storage", "b = a.detach()")
            trial.expect("b is not a", True, "`detach` returns a new tensor.")
            trial.expect("b.requires_grad", False, "A detached tensor is outside the graph.")
            trial.expect("a.node is node and a.storage is storage", True, "`a` must stay as it is.")
            trial.expect(
                "(b.value, a.storage.version)", (inputs[0].operands[0], 0), "`detach` changes no value."
            )
            trial.expect(
                "b.storage is a.storage", True, "A change to one tensor must be a change to the other."
            )
            trial.run("a.grad = 1.0")
            trial.expect("a.detach().grad", None, "A detached tensor has no gradient.")
        return "The new tensor has no node, and shares its value and its version."


class Exp(Step):
    id, name, number = "engine-exp", "exp", 9
    needs = (Record,)
    hints = (
        "The derivative of `exp(a)` is `exp(a)`. Which tensor holds that number already?",
        "Give the result a name before you call `record`, so that it can be in `to_save` too.",
    )

    def examine(self, engine: Engine, seed: int) -> str:
        compare_operation(engine, "exp", "a", seed)
        return "Its value, its derivative and what it saves are the same as in PyTorch."


class WholeEngine(Step):
    id, name, number = "engine-against-pytorch", "div", 10
    needs = (*Backward.needs, Backward, Detach, Exp)
    hints = (
        "The derivatives of `a / b` are `1 / b` and `-a / b ** 2`. Which values does each of them read?",
        "If PyTorch raises and your engine does not, you save too little. "
        "In the opposite case you save too much.",
        "One input is read by both derivatives. The other is read by only one, which may not be needed.",
    )

    def examine(self, engine: Engine, seed: int) -> str:
        agreement = compare_programs(engine, seed, 600, OPERATIONS)
        compare_operation(engine, "/", "ab", seed)
        return agreement
