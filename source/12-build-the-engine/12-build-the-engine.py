# ---
# jupyter:
#   jupytext:
#     formats: ipynb,py:percent
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
# # 12. Build the engine
#
# Write your own autograd in under 100 lines, and test it against PyTorch.
#
# After this lesson you will be able to say exactly what a node saves, when that is freed, and why each error
# appears, because you will have written those rules yourself. The lesson assumes only lessons 1 and 2. You
# also need Python's classes and dicts, and `lambda`, which writes a small function in one line.

# %% nbgrader={"grade": false, "grade_id": "setup", "locked": true, "schema_version": 3, "solution": false, "task": false}
import itertools
import math

import matplotlib.pyplot as plt
import torch
from IPython.display import display

from autograder import check, hint, predict, replay, show

# %% [markdown]
# ## What you will build
#
# Mina has finished lesson 2. She can repeat its rules, but they still feel like a list of special cases. Why
# can she call backward twice on a sum, and not on a product? How does PyTorch know that a tensor has changed?
# She decides to write a small copy of autograd, to see how few ideas it needs.
#
# You will do the same. The part of PyTorch that records a graph and walks it is called the **engine**. Your
# engine works on single numbers, and has only a few operations. For those it must do what PyTorch does: the
# same gradients, and the same errors on the same lines.
#
# Here is the behaviour to copy, in real PyTorch.

# %%
w = torch.tensor(2.0, requires_grad=True)
v = torch.tensor(5.0, requires_grad=True)
hidden = w + 1
loss = hidden * v
show(loss)

# %% [markdown]
# The picture has one **node** for each operation, and one for each leaf. A connection between two nodes is an
# **edge**. The arrows show how the values were computed. A backward call goes the other way, from `loss` to
# the leaves. So in this lesson, a node's edges *lead to* the nodes of its inputs.
#
# Now add two backward calls, and step through the program with the player's buttons. Watch for four events,
# because you will write each of them: a line makes a node, a node saves tensors, backward frees them, and a
# leaf's `.grad` is filled.

# %%
def two_calls():
    w = torch.tensor(2.0, requires_grad=True)
    v = torch.tensor(5.0, requires_grad=True)
    hidden = w + 1
    loss = hidden * v
    loss.backward()
    loss.backward()


replay(two_calls)

# %% [markdown]
# ## The parts that you are given
#
# Three small classes hold the data. All the work is left to you. Read them, then run their cell.
#
# - A **`Storage`** is the memory of a tensor. It holds one number, and a **version**: a count of the changes
#   that were made to that number in place.
# - A **`Node`** is the record of one operation.
# - A **`Tensor`** has a storage. If it requires a gradient, it also has a node. For a result, that node is
#   what PyTorch calls `grad_fn`. A leaf gets a special node that points back to it, like PyTorch's
#   `AccumulateGrad`.
#
# `Tensor` with a capital T is always your engine, and `torch.tensor` is always PyTorch. Each operator of
# `Tensor` calls a function that you will write: `a * b` calls `mul(a, b)`.

# %% nbgrader={"grade": false, "grade_id": "setup-engine", "locked": true, "schema_version": 3, "solution": false, "task": false}
FREED = "Trying to backward through the graph a second time"
CHANGED = "A saved tensor has been modified by an inplace operation"
LEAF = "A leaf that requires grad is being used in an in-place operation"
NO_GRAPH = "This tensor does not require grad"


class Storage:
    def __init__(self, value):
        self.value, self.version = value, 0


class Node:
    counter = itertools.count()

    def __init__(self, next_nodes, derivatives, saved, leaf=None):
        self.next_nodes = next_nodes      # the edges: for each input, its node or None
        self.derivatives = derivatives    # for each input, a function from the saved numbers to a derivative
        self.saved = saved                # {name: (storage, version)}, or None once it is freed
        self.leaf = leaf                  # in a leaf's node, the tensor whose .grad it fills
        self.number = next(Node.counter)  # a newer node has a higher number


class Tensor:
    def __init__(self, value, requires_grad=False):
        self.storage, self.grad = Storage(value), None
        self.node = Node([], [], {}, leaf=self) if requires_grad else None

    @property
    def value(self): return self.storage.value
    @property
    def requires_grad(self): return self.node is not None

    def __add__(self, other): return add(self, as_tensor(other))
    def __mul__(self, other): return mul(self, as_tensor(other))
    def __truediv__(self, other): return div(self, as_tensor(other))
    def __iadd__(self, other): return add_(self, as_tensor(other))
    def exp(self): return exp(self)
    def detach(self): return detach(self)
    def backward(self, retain_graph=False): backward(self, retain_graph)
    def __repr__(self): return f"Tensor({self.value}, requires_grad={self.requires_grad})"


def as_tensor(x):
    return x if isinstance(x, Tensor) else Tensor(x)

# %% [markdown]
# There are ten steps, and each is one function. Edit its cell, run that cell, then run the check below it. A
# check that fails shows a few lines of code. You can paste them into a new cell and study them.
#
# - **To correct an earlier step**, edit its cell and run that one cell again. The later steps use the new
#   function at once.
# - **To continue on another day**, click on the cell where you stopped, and choose *Run > Run All Above
#   Selected Cell*. That stops at any prediction or check that does not pass. You can also run just the two
#   set-up cells and your functions.
# - Later steps use earlier ones, so do them in order. If an earlier step is wrong, the check names it.
#
# With a `Tensor`, a plain number must stand on the right of the operator: write `a * 2`, not `2 * a`. The
# operator turns that number into a tensor that requires no gradient.
#
# ## Step 1: record an operation
#
# Every operation ends in the same way: it gives its result a node. Write that part once, as `record`. It
# receives:
#
# - `result`, a tensor that already has its value;
# - `inputs`, a list of the operation's tensors;
# - `derivatives`, a list with one function for each input;
# - `to_save`, a dict of the tensors that those functions will need, such as `{"b": b}`.
#
# If no input requires a gradient, record nothing. Otherwise set `result.node` to a new `Node`. Its edges are
# the nodes that the inputs have now, in order, with `None` for an input that has no node. For each name in
# `to_save`, it saves the pair `(storage, version)`: the tensor's own storage, not a copy, and the version
# that this storage has now. In both cases, return `result`.

# %% nbgrader={"grade": false, "grade_id": "repair-engine-record", "locked": false, "schema_version": 3, "solution": true, "task": false} tags=["new-setting"]
def record(result, inputs, derivatives, to_save):
    # Give result a node, if any input requires a gradient.
    return result
### BEGIN SOLUTION
def record(result, inputs, derivatives, to_save):
    if any(tensor.requires_grad for tensor in inputs):
        saved = {name: (tensor.storage, tensor.storage.version) for name, tensor in to_save.items()}
        result.node = Node([tensor.node for tensor in inputs], derivatives, saved)
    return result
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "check-engine-record", "locked": true, "points": 3, "schema_version": 3, "solution": false, "task": false}
check("engine-record", record)
### BEGIN HIDDEN TESTS
check("engine-record", record, seed=41, brief=True)
### END HIDDEN TESTS

# %%
hint("engine-record")  # if you are stuck: each run gives one more

# %% [markdown]
# ## Step 2: add
#
# The **derivative** of a result with respect to an input says how fast the result changes when that input
# changes. In your engine, each derivative is a function. The backward call will give it one argument,
# `saved`: a dict of the saved *numbers*, under the names that you chose. As an example, this is how you would
# write `a²`, whose derivative is `2a`:
#
# ```python
# def square(a):
#     return record(Tensor(a.value**2), [a], [lambda saved: 2 * saved["a"]], {"a": a})
# ```
#
# A derivative must take every tensor's number from `saved`. If it used `a.value`, the function itself would
# keep `a` in memory, and freeing the node would release nothing.
#
# Now write `add`. It has two inputs, so it has two derivatives. Save only what they need.

# %% nbgrader={"grade": false, "grade_id": "repair-engine-add", "locked": false, "schema_version": 3, "solution": true, "task": false} tags=["new-setting"]
def add(a, b):
    # The value is right, but nothing is recorded.
    return Tensor(a.value + b.value)
### BEGIN SOLUTION
def add(a, b):
    return record(Tensor(a.value + b.value), [a, b], [lambda saved: 1, lambda saved: 1], {})
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "check-engine-add", "locked": true, "points": 2, "schema_version": 3, "solution": false, "task": false}
check("engine-add", add)
### BEGIN HIDDEN TESTS
check("engine-add", add, seed=37, brief=True)
### END HIDDEN TESTS

# %%
hint("engine-add")  # if you are stuck: each run gives one more

# %% [markdown]
# ## Step 3: multiply
#
# First find out what PyTorch does.

# %% [markdown]
# ### Case 12.1
#
# `_saved_self` and `_saved_other` show what a node saved of its left and its right input. Each is `None` if
# that input was not saved. Run the case's cell, then put one of the words below in place of the `"?"`.
#
# **Which inputs does the node of `hidden * data` save?**
#
# - `"both"`: `hidden` and `data`
# - `"hidden"`: only `hidden`
# - `"data"`: only `data`
# - `"neither"`: nothing

# %% nbgrader={"grade": false, "grade_id": "case-engine-saved-input", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_12_1():
    w = torch.tensor(2.0, requires_grad=True)
    data = torch.tensor(5.0)
    hidden = w + 1
    node = (hidden * data).grad_fn
    saved = [node._saved_self, node._saved_other]
    print("saved:", saved)

# %% nbgrader={"grade": false, "grade_id": "guess-engine-saved-input", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_12_1 = "?"  # "both", "hidden", "data" or "neither"
### BEGIN SOLUTION
guess_12_1 = "data"
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "predict-engine-saved-input", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_12_1, guess_12_1, question="engine-saved-input")

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# The derivative of `hidden * data` with respect to `hidden` is `data`. The derivative with respect to `data`
# is `hidden`, but `data` requires no gradient, so that one is never computed.
#
# This is one reason why a layer whose weights are not trained can use less memory.
#
# </details>

# %% [markdown]
# Write `mul`. Save an input only if a derivative that will be called reads it. The derivative for an input is
# called only if that input requires a gradient.

# %% nbgrader={"grade": false, "grade_id": "repair-engine-mul", "locked": false, "schema_version": 3, "solution": true, "task": false} tags=["new-setting"]
def mul(a, b):
    # Record two derivatives, and save only what will be read.
    return Tensor(a.value * b.value)
### BEGIN SOLUTION
def mul(a, b):
    to_save = {}
    if a.requires_grad:
        to_save["b"] = b
    if b.requires_grad:
        to_save["a"] = a
    derivatives = [lambda saved: saved["b"], lambda saved: saved["a"]]
    return record(Tensor(a.value * b.value), [a, b], derivatives, to_save)
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "check-engine-mul", "locked": true, "points": 4, "schema_version": 3, "solution": false, "task": false}
check("engine-mul", mul)
### BEGIN HIDDEN TESTS
check("engine-mul", mul, seed=53, brief=True)
### END HIDDEN TESTS

# %%
hint("engine-mul")  # if you are stuck: each run gives one more

# %% [markdown]
# ## Step 4: change a tensor in place
#
# Step through this program first. Watch the line `hidden += 1`. It makes a new node for `hidden`, and it
# raises nothing. The error comes only later, from the node that saved `hidden`.

# %%
def change_in_place():
    w = torch.tensor(2.0, requires_grad=True)
    hidden = w + 1
    loss = hidden * hidden
    hidden += 1
    loss.backward()


replay(change_in_place)

# %% [markdown]
# `a += b` calls `add_(a, b)`. As in PyTorch, a name that ends in `_` means *in place*: the operation writes
# into the storage that `a` already has. Write it so that it does these things, in this order:
#
# 1. If `a` is a leaf that requires a gradient, raise `RuntimeError(LEAF)`. A new node would replace the
#    leaf's own node, and later operations could not treat `a` as a leaf.
# 2. Add the value of `b` to the storage of `a`, and add 1 to that storage's version.
# 3. Record an addition whose result is `a` itself, and return `a`.
#
# Older nodes are not told about the change. Their edges still lead to the node that `a` had before, and their
# saved pairs still hold the old version.

# %% nbgrader={"grade": false, "grade_id": "repair-engine-add-in-place", "locked": false, "schema_version": 3, "solution": true, "task": false} tags=["new-setting"]
def add_(a, b):
    # The value changes, but the change is not refused, counted or recorded.
    a.storage.value += b.value
    return a
### BEGIN SOLUTION
def add_(a, b):
    if a.requires_grad and a.node.leaf is not None:
        raise RuntimeError(LEAF)
    a.storage.value += b.value
    a.storage.version += 1
    return record(a, [a, b], [lambda saved: 1, lambda saved: 1], {})
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "check-engine-add-in-place", "locked": true, "points": 4, "schema_version": 3, "solution": false, "task": false}
check("engine-add-in-place", add_)
### BEGIN HIDDEN TESTS
check("engine-add-in-place", add_, seed=29, brief=True)
### END HIDDEN TESTS

# %%
hint("engine-add-in-place")  # if you are stuck: each run gives one more

# %% [markdown]
# ## Step 5: the two errors
#
# Your engine can now record a graph. The next three steps walk it.

# %% [markdown]
# ### Case 12.2
#
# Between two backward calls, a tensor changes in place.
#
# **What does the second backward call raise?**
#
# - `"changed"`: the error about an in-place operation
# - `"freed"`: the error about a second backward call
# - `"none"`: nothing: both calls succeed

# %% nbgrader={"grade": false, "grade_id": "case-engine-both-faults", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_12_2():
    w = torch.tensor(2.0, requires_grad=True)
    hidden = w + 1
    loss = hidden * hidden
    loss.backward()
    hidden += 1
    loss.backward()

# %% nbgrader={"grade": false, "grade_id": "guess-engine-both-faults", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_12_2 = "?"  # "changed", "freed" or "none"
### BEGIN SOLUTION
guess_12_2 = "freed"
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "predict-engine-both-faults", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_12_2, guess_12_2, question="engine-both-faults")

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# A node finds a change by comparing two versions: the one that it noted, and the one that the saved tensor
# has now. After the first call, the node has no saved tensor. So it can only report that the tensor is gone.
#
# </details>

# %% [markdown]
# Before a node computes its derivatives, it **unpacks** what it saved: it takes the numbers out of their
# storages. Both errors of lesson 2 come from this one place. Write `unpack`:
#
# - If the node was freed, its `saved` is `None`. Raise `RuntimeError(FREED)`.
# - If any saved storage now has another version than the one in its pair, raise `RuntimeError(CHANGED)`.
# - Otherwise return a dict with each saved number under its name. Do not change the node.

# %% nbgrader={"grade": false, "grade_id": "repair-engine-unpack", "locked": false, "schema_version": 3, "solution": true, "task": false} tags=["new-setting"]
def unpack(node):
    # This returns the numbers, but it never checks them.
    return {name: storage.value for name, (storage, version) in node.saved.items()}
### BEGIN SOLUTION
def unpack(node):
    if node.saved is None:
        raise RuntimeError(FREED)
    if any(storage.version != version for storage, version in node.saved.values()):
        raise RuntimeError(CHANGED)
    return {name: storage.value for name, (storage, _) in node.saved.items()}
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "check-engine-unpack", "locked": true, "points": 4, "schema_version": 3, "solution": false, "task": false}
check("engine-unpack", unpack)
### BEGIN HIDDEN TESTS
check("engine-unpack", unpack, seed=61, brief=True)
### END HIDDEN TESTS

# %%
hint("engine-unpack")  # if you are stuck: each run gives one more

# %% [markdown]
# ## Step 6: the order of the walk

# %% [markdown]
# ### Case 12.3
#
# `hidden` is used three times. A **hook** is a function that PyTorch calls for you. This one is called each
# time the node of `hidden` is about to run, and notes the gradient that the node receives.
#
# **How many times does the node of `hidden` run?**
#
# - `"three"`: three times: once for each use of `hidden`
# - `"twice"`: twice: once for the product, and once for the sum
# - `"once"`: once, for all the uses together

# %% nbgrader={"grade": false, "grade_id": "case-engine-shared-node", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_12_3():
    w = torch.tensor(2.0, requires_grad=True)
    hidden = w * 2
    arrived = []
    hidden.grad_fn.register_prehook(lambda gradients: arrived.append(gradients[0].item()))
    loss = hidden * hidden + hidden
    loss.backward()
    print("the node of hidden received:", arrived)

# %% nbgrader={"grade": false, "grade_id": "guess-engine-shared-node", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_12_3 = "?"  # "three", "twice" or "once"
### BEGIN SOLUTION
guess_12_3 = "once"
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "predict-engine-shared-node", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_12_3, guess_12_3, question="engine-shared-node")

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# When a tensor is used several times, its gradient is the sum of one part from each use. The engine collects
# all the parts first, and then runs the node. So one backward call runs each node once, and a node can be
# freed as soon as it has run.
#
# </details>

# %% [markdown]
# So a node must wait for every node that has an edge to it. There is a simple way to make sure of this. An
# operation happens after its inputs were made, so every edge leads from a newer node to an older one. Walk
# from the newest node to the oldest, and no node comes too early.
#
# Write `walk_order`. It returns a list of `start` and of every node that the edges lead to, directly or
# through other nodes. Each node is in the list once, and `None` is not in it. Each node comes before all the
# nodes that its edges lead to.

# %% nbgrader={"grade": false, "grade_id": "repair-engine-walk-order", "locked": false, "schema_version": 3, "solution": true, "task": false} tags=["new-setting"]
def walk_order(start):
    # This goes only one edge deep, and it does not sort.
    return [start] + [node for node in start.next_nodes if node is not None]
### BEGIN SOLUTION
def walk_order(start):
    found, waiting = set(), [start]
    while waiting:
        node = waiting.pop()
        if node is not None and node not in found:
            found.add(node)
            waiting.extend(node.next_nodes)
    return sorted(found, key=lambda node: node.number, reverse=True)
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "check-engine-walk-order", "locked": true, "points": 4, "schema_version": 3, "solution": false, "task": false}
check("engine-walk-order", walk_order)
### BEGIN HIDDEN TESTS
check("engine-walk-order", walk_order, seed=47, brief=True)
### END HIDDEN TESTS

# %%
hint("engine-walk-order")  # if you are stuck: each run gives one more

# %% [markdown]
# ## Step 7: backward

# %% [markdown]
# ### Case 12.4
#
# `retain_graph=True` asks a backward call not to free the saved tensors. Here the first and the third call
# ask for that.
#
# **Which backward call is the first to raise?**
#
# - `"second"`: the second, which does not retain the graph
# - `"third"`: the third
# - `"none"`: none of them

# %% nbgrader={"grade": false, "grade_id": "case-engine-retain-once", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_12_4():
    w = torch.tensor(3.0, requires_grad=True)
    loss = w * w
    for step, retain in enumerate([True, False, True]):
        loss.backward(retain_graph=retain)
        print(f"retain_graph={retain}: w.grad is {w.grad}")

# %% nbgrader={"grade": false, "grade_id": "guess-engine-retain-once", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_12_4 = "?"  # "second", "third" or "none"
### BEGIN SOLUTION
guess_12_4 = "third"
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "predict-engine-retain-once", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_12_4, guess_12_4, question="engine-retain-once")

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# `retain_graph` belongs to one call, not to the graph. It decides only whether that call frees a node after
# using it.
#
# Notice also that `w.grad` went from 6 to 12. Each call adds to `.grad`.
#
# </details>

# %% [markdown]
# The **gradient** of a node says how fast `root`, the tensor on which backward was called, changes with that
# node's result. For the node of `root` itself, it is 1. The **chain rule** gives all the others: along each
# edge, a node sends its own gradient multiplied by the derivative for that edge.
#
# Write `backward`. If `root` does not require a gradient, raise `RuntimeError(NO_GRAPH)`. Otherwise, do this
# for each node in the order of step 6:
#
# 1. Unpack what it saved.
# 2. Along each edge that is not `None`, send a gradient. What arrives at the same node is added up. These
#    sums belong to this call only: the next call starts with none.
# 3. If it is a leaf's node, add its gradient to the leaf's `.grad`. A `.grad` of `None` counts as 0.
# 4. Unless `retain_graph` is true, free it: set its `saved` to `None`. But a node that saved nothing has
#    nothing to free, and must stay usable.
#
# The check writes 250 small programs, and runs each on your engine and on PyTorch.

# %% nbgrader={"grade": false, "grade_id": "repair-engine-backward", "locked": false, "schema_version": 3, "solution": true, "task": false} tags=["new-setting"]
def backward(root, retain_graph=False):
    for node in walk_order(root.node):
        pass  # unpack, send gradients, fill .grad, free
### BEGIN SOLUTION
def backward(root, retain_graph=False):
    if not root.requires_grad:
        raise RuntimeError(NO_GRAPH)
    gradients = {root.node: 1.0}
    for node in walk_order(root.node):
        gradient, saved = gradients.pop(node), unpack(node)
        for next_node, derivative in zip(node.next_nodes, node.derivatives, strict=True):
            if next_node is not None:
                gradients[next_node] = gradients.get(next_node, 0) + gradient * derivative(saved)
        if node.leaf is not None:
            node.leaf.grad = (node.leaf.grad or 0) + gradient
        if node.saved and not retain_graph:
            node.saved = None
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "check-engine-backward", "locked": true, "points": 8, "schema_version": 3, "solution": false, "task": false}
check("engine-backward", backward)
### BEGIN HIDDEN TESTS
check("engine-backward", backward, seed=43, brief=True)
### END HIDDEN TESTS

# %%
hint("engine-backward")  # if you are stuck: each run gives one more

# %% [markdown]
# When that check passes, you have a working autograd. Try Mina's first question on it.

# %%
x = Tensor(10.0, requires_grad=True)
for name, y in {"x + 2": x + 2, "x * 2": x * 2}.items():
    y.backward()
    try:
        y.backward()
        print(f"{name}: two calls succeed")
    except RuntimeError as error:
        print(f"{name}: {error}")

# %% [markdown]
# You wrote no special rule for sums or for products. The difference comes only from what each of them saves.
#
# ## Step 8: detach
#
# `a.detach()` returns a tensor that has the value of `a`, and is outside the graph. No gradient goes back
# through it.

# %% [markdown]
# ### Case 12.5
#
# The program changes a detached tensor, after the original was used.
#
# **What does the backward call do?**
#
# - `"six"`: `w.grad` becomes 6, the gradient with `hidden` at 3
# - `"error"`: it raises
# - `"eight"`: `w.grad` becomes 8, the gradient with `hidden` at 4

# %% nbgrader={"grade": false, "grade_id": "case-engine-detached-change", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_12_5():
    w = torch.tensor(2.0, requires_grad=True)
    hidden = w + 1
    loss = hidden * hidden
    outside = hidden.detach()
    outside += 1
    print("hidden:", hidden.item())
    loss.backward()
    print("w.grad:", w.grad)

# %% nbgrader={"grade": false, "grade_id": "guess-engine-detached-change", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_12_5 = "?"  # "six", "error" or "eight"
### BEGIN SOLUTION
guess_12_5 = "error"
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "predict-engine-detached-change", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_12_5, guess_12_5, question="engine-detached-change")

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# `detach` removes the connection to the graph, but not the connection to the memory. The version is shared
# together with the memory, so a change through either tensor is counted. If you need a separate copy, write
# `hidden.detach().clone()`.
#
# </details>

# %% [markdown]
# Write `detach`. It returns a new tensor with no node and no `.grad`. That tensor shares its value and its
# version with `a`, and `a` stays as it is.

# %% nbgrader={"grade": false, "grade_id": "repair-engine-detach", "locked": false, "schema_version": 3, "solution": true, "task": false} tags=["new-setting"]
def detach(a):
    # This is outside the graph, but it shares nothing with a.
    return Tensor(a.value)
### BEGIN SOLUTION
def detach(a):
    result = Tensor(a.value)
    result.storage = a.storage
    return result
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "check-engine-detach", "locked": true, "points": 2, "schema_version": 3, "solution": false, "task": false}
check("engine-detach", detach)
### BEGIN HIDDEN TESTS
check("engine-detach", detach, seed=59, brief=True)
### END HIDDEN TESTS

# %%
hint("engine-detach")  # if you are stuck: each run gives one more

# %% [markdown]
# ## Step 9: save the result
#
# The derivative of `exp(a)` is `exp(a)` again. PyTorch does not compute that number twice: the node saves the
# operation's *result*, and not its input. So you may change the input in place afterwards, but not the
# result.
#
# Write `exp` in the same way.

# %% nbgrader={"grade": false, "grade_id": "repair-engine-exp", "locked": false, "schema_version": 3, "solution": true, "task": false} tags=["new-setting"]
def exp(a):
    # The value is right, but nothing is recorded.
    return Tensor(math.exp(a.value))
### BEGIN SOLUTION
def exp(a):
    result = Tensor(math.exp(a.value))
    return record(result, [a], [lambda saved: saved["result"]], {"result": result})
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "check-engine-exp", "locked": true, "points": 3, "schema_version": 3, "solution": false, "task": false}
check("engine-exp", exp)
### BEGIN HIDDEN TESTS
check("engine-exp", exp, seed=31, brief=True)
### END HIDDEN TESTS

# %%
hint("engine-exp")  # if you are stuck: each run gives one more

# %% [markdown]
# ## Step 10: your engine against PyTorch
#
# One operation is left, and this time you must find its rule yourself. Write `div`, for `a / b`, so that it
# has the right derivatives, and saves the same tensors as PyTorch in every case. You can ask PyTorch as case
# 12.1 did, or you can learn from the check.
#
# This check tests the whole engine. It writes 600 programs that mix all the operations, and runs each on your
# engine and on PyTorch. It compares every value, every `.grad` and every error. If they disagree, it makes
# the program shorter for as long as they still disagree, and shows you the shortest that it found.

# %% nbgrader={"grade": false, "grade_id": "repair-engine-against-pytorch", "locked": false, "schema_version": 3, "solution": true, "task": false} tags=["new-setting"]
def div(a, b):
    # The value is right, but nothing is recorded.
    return Tensor(a.value / b.value)
### BEGIN SOLUTION
def div(a, b):
    to_save = {"a": a, "b": b} if b.requires_grad else {"b": b}
    derivatives = [lambda saved: 1 / saved["b"], lambda saved: -saved["a"] / saved["b"] ** 2]
    return record(Tensor(a.value / b.value), [a, b], derivatives, to_save)
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "check-engine-against-pytorch", "locked": true, "points": 11, "schema_version": 3, "solution": false, "task": false}
check("engine-against-pytorch", div)
### BEGIN HIDDEN TESTS
check("engine-against-pytorch", div, seed=67, brief=True)
### END HIDDEN TESTS

# %%
hint("engine-against-pytorch")  # if you are stuck: each run gives one more

# %% [markdown]
# ## Train with it
#
# When all ten checks pass, your engine can train a model. This one has a weight and a bias, and learns to
# give 0.1, 0.5 and 0.9 for three inputs. The same function runs on both engines.
#
# The model is the function `exp(s) / (exp(s) + 1)`, where `s` is `weight * x + bias`. Your engine has no
# subtraction, so the code adds negative numbers. Look at the update. `+=` refuses a leaf that requires a
# gradient, so the loop changes a detached tensor that shares its storage. That adds 1 to the version, as a
# step of `torch.optim.SGD` does by default.

# %%
def fit(make_tensor):
    weight, bias = make_tensor(0.1, requires_grad=True), make_tensor(1.0, requires_grad=True)
    weights = []
    for epoch in range(40):
        loss = make_tensor(0.0)
        for x, target in [(-1.0, 0.1), (0.0, 0.5), (1.0, 0.9)]:
            power = (weight * x + bias).exp()
            error = power / (power + 1) + -target
            loss = loss + error * error
        loss.backward()
        for parameter in (weight, bias):
            shared = parameter.detach()
            shared += parameter.grad * -2.0
            parameter.grad = None
        weights.append(weight.value if isinstance(weight, Tensor) else weight.item())
    return weights


yours, theirs = fit(Tensor), fit(torch.tensor)
print("The two engines agree:", all(abs(one - other) < 1e-4 for one, other in zip(yours, theirs, strict=True)))

# Grey on a clear background can be read in the light theme and in the dark one.
grey = dict.fromkeys(["text.color", "axes.labelcolor", "axes.edgecolor", "xtick.color", "ytick.color"], "grey")
with plt.rc_context(grey | {"figure.facecolor": "none", "axes.facecolor": "none"}):
    figure, axes = plt.subplots(figsize=(6, 2.2))
    axes.plot(theirs, label="PyTorch")
    axes.plot(yours, ".", label="your engine")
    axes.set(xlabel="epoch", ylabel="weight")
    axes.legend(frameon=False)
    display(figure)
    plt.close(figure)

# %% [markdown]
# ## What the real engine adds
#
# - Its tensors hold many numbers. So a node does not return a derivative to multiply by. It receives a
#   gradient, and returns the gradient of each input.
# - It has hundreds of operations. Most of them have a short formula for each derivative, and save what the
#   needed formulas read.
# - It can record the backward walk as a new graph, to get the derivative of a derivative. Lesson 5 uses that.
# - A tensor can be a **view**: a part of another tensor's memory, such as `y[:2]`. An in-place change to a
#   view makes a special node. A backward call frees that node, even if the change was only an addition.
#
# The idea of teaching autograd with a tiny engine for single numbers comes from Andrej Karpathy's micrograd.
#
# ## The rule to keep
#
# **A node saves only what its derivatives need, together with each version. Backward checks what was saved,
# uses it, and frees it.** Both errors come from that check: the saved tensor is gone, or it has changed.
