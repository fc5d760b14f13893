"""Writes short programs. It does not know which of them raise: running them tells."""

from collections.abc import Callable
from random import Random

Lines = list[str]

# Each keeps the shape of its operand. About half of them save something for backward.
_OPERATIONS = (
    *("{} + 1", "{} - 3", "-{}", "{}.clone()", "{}.flip(0)", "{0} + {0}", "1 - {}", "{0} - {0}.mean()"),
    *("{} * 2", "{} * 1", "{} / 4", "{} ** 2", "{}.exp()", "{}.relu()", "{}.tanh()", "{}.sin()", "{0} * {0}"),
)
_LOSSES = ("{}.sum()", "{}.mean()", "({} ** 2).mean()", "({} - 1).sum()", "{}.abs().sum()")
_CHANGES = ("{}.add_(1)", "{} += 1", "{}.mul_(2)", "{}[0] = 0", "{}.zero_()", "{}.detach().add_(1)")
_LEAF = "{} = torch.tensor([1.0, 2.0, 3.0], requires_grad=True)"


def _operation(random: Random, operand: str) -> str:
    return random.choice(_OPERATIONS).format(operand)


def _loss(random: Random, operand: str) -> str:
    return random.choice(_LOSSES).format(operand)


def _chain(random: Random, source: str, result: str) -> Lines:
    if random.random() < 0.5:
        return [f"{result} = {_operation(random, source)}"]
    return [f"h = {_operation(random, source)}", f"{result} = {_operation(random, 'h')}"]


def _backward(random: Random, loss: str, leaf: str, retain: float = 0.0) -> str:
    options = random.choice(["retain_graph=True", "retain_graph=True", "retain_graph=False"])
    options = options if random.random() < retain else ""
    if random.random() < 0.25:
        return f"torch.autograd.grad({', '.join(filter(None, [loss, leaf, options]))})"
    return f"{loss}.backward({options})"


def _indented(header: str, body: Lines) -> Lines:
    return [header, *(f"    {line}" for line in body)]


def _loop(random: Random, body: Lines) -> Lines:
    return _indented(f"for step in range({random.choice([1, 2, 2, 3, 3, 3])}):", body)


def _cut(random: Random, lines: Lines, name: str) -> Lines:
    """`lines` compute `name`; the result leaves the graph in one way or another, or only seems to."""
    if random.random() < 0.2:
        return _indented("with torch.no_grad():", lines)
    ways = ("{}.detach()", "{}.data", "torch.tensor({}.tolist())", "{}.clone()", "{}.cpu()", "{}.double()")
    way = random.choice([*ways, "{}.detach().requires_grad_()"])
    return [*lines, f"{name} = {way.format(name)}"]


def backward_twice(random: Random) -> Lines:
    calls = [_backward(random, "loss", "x", retain=0.35) for _ in range(random.choice([2, 2, 3]))]
    return [_LEAF.format("x"), *_chain(random, "x", "y"), f"loss = {_loss(random, 'y')}", *calls]


def built_where(random: Random) -> Lines:
    steps = [*_chain(random, "x", "y"), f"loss = {_loss(random, 'y')}"]
    before = random.randrange(len(steps))
    body = [*steps[before:], _backward(random, "loss", "x", retain=0.15)]
    return [_LEAF.format("x"), *steps[:before], *_loop(random, body)]


def cut_how(random: Random) -> Lines:
    target = _cut(random, _chain(random, "x", "y"), "y")
    if random.random() < 0.4:
        return [_LEAF.format("x"), *target, f"loss = {_loss(random, 'y')}", "loss.backward()"]
    joined = random.choice(["(w * y)", "(w - y)", "(w + y)"])
    body = [f"loss = {_loss(random, joined)}", "loss.backward()"]
    return [_LEAF.format("x"), "w = torch.ones(3, requires_grad=True)", *target, *_loop(random, body)]


def changed_in_place(random: Random) -> Lines:
    change = random.choice([*_CHANGES, "{}.data.add_(1)", "{0} = {0} + 1"]).format(random.choice("aab"))
    steps = [f"b = {_operation(random, 'a')}", f"loss = {_loss(random, 'b')}", "loss.backward()"]
    steps.insert(random.choice([1, 1, 2, 2, 2, 3]), change)
    return [_LEAF.format("x"), f"a = {_operation(random, 'x')}", *steps]


def carried_state(random: Random) -> Lines:
    update = random.choice(["state + w", "state * w", "(state + w).tanh()", "0.9 * state + w", "w - state"])
    body = [
        f"state = {update}",
        f"loss = {_loss(random, 'state')}",
        _backward(random, "loss", "w", retain=0.1),
    ]
    ending = random.choice(
        [
            "state = state.detach()",
            "state.detach()",
            "state.detach_()",
            "state = state.clone()",
            "w.grad = None",
        ]
        + ["state = torch.ones(3)", "state = state.data"]
    )
    body.insert(random.choice([0, 3, 3, 3]), ending)
    return [_LEAF.format("w"), "state = torch.ones(3)", *_loop(random, body)]


def two_losses(random: Random) -> Lines:
    second = random.choice(["trunk", "trunk", "trunk", "(trunk.detach() * x)", "x"])
    losses = [f"first = {_loss(random, 'trunk')}", f"second = {_loss(random, second)}"]
    calls = random.choice(
        [
            [_backward(random, "first", "x", retain=0.4), _backward(random, "second", "x", retain=0.3)],
            [_backward(random, "first", "x", retain=0.4), "(first + second).backward()"],
            ["(first + second).backward()"],
        ]
    )
    return [_LEAF.format("x"), *_chain(random, "x", "trunk"), *losses, *calls]


def derivative_in_loss(random: Random) -> Lines:
    curve = random.choice(["(w * r).sin()", "(w * r) ** 2", "(w * r).exp()", "(w + r).tanh()", "w * r * r"])
    option = random.choice(["", ", retain_graph=True", ", create_graph=True"])
    return [
        _LEAF.format("w"),
        "r = torch.ones(3, requires_grad=True)",
        f"energy = ({curve}).sum()",
        f"(slope,) = torch.autograd.grad(energy, r{option})",
        f"loss = {random.choice(['', 'energy + '])}{_loss(random, 'slope')}",
        "loss.backward()",
    ]


def step_between(random: Random) -> Lines:
    forward = [*_chain(random, "w", "y"), f"loss = {_loss(random, 'y')}"]
    first = f"loss.backward({random.choice(['retain_graph=True'] * 3 + [''])})"
    between = random.choice(
        [["optimizer.step()"]] * 3 + [["optimizer.zero_grad()"], ["optimizer.step()", *forward]]
    )
    optimizer = "optimizer = torch.optim.SGD([w], lr=0.1)"
    return [_LEAF.format("w"), optimizer, *forward, first, *between, "loss.backward()"]


IDEAS: dict[str, Callable[[Random], Lines]] = {
    "what backward frees": backward_twice,
    "where the graph is built": built_where,
    "cutting the graph": cut_how,
    "changes in place": changed_in_place,
    "state across steps": carried_state,
    "two losses on one trunk": two_losses,
    "a derivative in the loss": derivative_in_loss,
    "a step between two backward calls": step_between,
}


def write_program(idea: str, random: Random) -> str:
    return "\n".join(["import torch", "", *IDEAS[idea](random), ""])
