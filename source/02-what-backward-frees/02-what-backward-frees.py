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
# # 2. What backward frees
#
# Which operations save a tensor, and the two errors that follow from saving.
#
# **After this lesson you can** work out from an operation's derivative what its node saves, and repair both
# errors.
#
# **You need** lesson 1: graph, node, leaf, saved tensor and the chain rule. If you learn best by building,
# you can do [lesson 12](../12-build-the-engine/12-build-the-engine.ipynb) right after this one. There you
# write a small autograd yourself.

# %% nbgrader={"grade": false, "grade_id": "setup", "locked": true, "schema_version": 3, "solution": false, "task": false}
import torch
from torch.nn.functional import mse_loss
from torchviz import make_dot

from autograder import check, hint, predict, show

# %%
from autograder import ask, replay

# %% [markdown]
# ## Plus and times
#
# A programmer has read that `backward()` frees the graph, and wants to see it happen. The test is simple:
# compute `w` from a single number `x`, and call `w.backward()` twice. But the results seem to follow no rule.
# With some formulas the second call raises an error, and with others it works.
#
# Find the rule. (We rebuilt cases 2.1, 2.3, 2.6 and 2.7 from descriptions of the programmer's code.)
#
# Guess `"success"` or `"error at step N"`. N is the value of `step` when the case raises an error, or 0 if
# the case has no `step`.

# %% [markdown]
# ### Case 2.1
#
# The first experiment: five additions, then two backward calls.


# %% nbgrader={"grade": false, "grade_id": "case-add-twice", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_2_1():
    x = torch.tensor(10.0, requires_grad=True)
    for i in range(5):
        w = x + i
    for step in range(2):
        w.backward()
    print("x.grad:", x.grad)


# %% nbgrader={"grade": false, "grade_id": "guess-add-twice", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_2_1 = "?"  # "success" or "error at step N"
### BEGIN SOLUTION
guess_2_1 = "success"
### END SOLUTION

# %%
ask(case_2_1, "five-additions", "?")  # write your guess above first: an answer runs the case

# %% nbgrader={"grade": true, "grade_id": "predict-add-twice", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_2_1, guess_2_1)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# The derivative of `x + i` is 1, for any `x` and `i`. The node needs no value to compute that, so it saves
# nothing. The first call has nothing to free, and the node can be walked again.
#
# The five additions are not connected to each other. Each one makes a new `w` from `x`, and the old `w` is
# dropped. So each of the two calls adds 1 to `x.grad`.
#
# </details>

# %% [markdown]
# ### Case 2.2
#
# The programmer adds a factor of 2.


# %% nbgrader={"grade": false, "grade_id": "case-mul-twice", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_2_2():
    x = torch.tensor(10.0, requires_grad=True)
    for i in range(5):
        w = x * 2 + i
    for step in range(2):
        w.backward()
    print("x.grad:", x.grad)


# %% nbgrader={"grade": false, "grade_id": "guess-mul-twice", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_2_2 = "?"  # "success" or "error at step N"
### BEGIN SOLUTION
guess_2_2 = "error at step 1"
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "predict-mul-twice", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_2_2, guess_2_2)

# %%
ask(case_2_2, "node-of-times-two", "?")

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# The derivative of `x * 2` is 2. So the node saves the 2, as a tensor, and the first call frees it.
#
# People often say that a multiplication saves both of its inputs. It saves only what the wanted derivatives
# need. Nobody wants a gradient for the constant, so `x` is **not** saved.
#
# </details>

# %% [markdown]
# Here are both nodes. We can also ask the multiplication's node what it holds. `self` is the left side of
# `*`, and `other` is the right side.

# %%
x = torch.tensor(10.0, requires_grad=True)
plus, times = x + 2, x * 2
show(make_dot((plus, times), params={"x": x}, show_saved=True))
print("self: ", times.grad_fn._saved_self)
print("other:", times.grad_fn._saved_other)

# %% [markdown]
# Now walk each of them twice. Compare the two nodes after their first walk: only one of them has changed.


# %%
def plus_and_times():
    x = torch.tensor(10.0, requires_grad=True)
    plus = x + 2
    times = x * 2
    plus.backward()
    times.backward()
    plus.backward()
    times.backward()


replay(plus_and_times)

# %% [markdown]
# ### Case 2.3
#
# The programmer tries another way to get a gradient. `torch.autograd.grad(w, x)` walks the graph from `w` to
# `x`, and returns the gradient in a tuple.


# %% nbgrader={"grade": false, "grade_id": "case-add-grad-twice", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_2_3():
    x = torch.tensor(10.0, requires_grad=True)
    for i in range(5):
        w = x + i
    for step in range(2):
        print("returned:", torch.autograd.grad(w, x))
    print("x.grad:", x.grad)


# %% nbgrader={"grade": false, "grade_id": "guess-add-grad-twice", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_2_3 = "?"  # "success" or "error at step N"
### BEGIN SOLUTION
guess_2_3 = "success"
### END SOLUTION

# %%
ask(case_2_3, "dot-grad-and-autograd-grad", "?")  # write your guess above first: an answer runs the case

# %% nbgrader={"grade": true, "grade_id": "predict-add-grad-twice", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_2_3, guess_2_3)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# `grad` frees saved tensors just as `backward()` does, but an addition has none. The difference is where the
# gradient goes: `grad` returns it, and does not write to `x.grad`.
#
# </details>

# %% [markdown]
# ### Case 2.4
#
# A division that changes no value.


# %% nbgrader={"grade": false, "grade_id": "case-div-twice", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_2_4():
    x = torch.tensor(10.0, requires_grad=True)
    for i in range(5):
        w = (x / 1) - i
    for step in range(2):
        w.backward()
    print("x.grad:", x.grad)


# %% nbgrader={"grade": false, "grade_id": "guess-div-twice", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_2_4 = "?"  # "success" or "error at step N"
### BEGIN SOLUTION
guess_2_4 = "error at step 1"
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "predict-div-twice", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_2_4, guess_2_4)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# Autograd does not simplify your formula. The derivative of `x / c` is `1 / c`, so the node saves `c`, even
# when `c` is 1.
#
# </details>

# %% [markdown]
# ### Case 2.5
#
# Two subtractions.


# %% nbgrader={"grade": false, "grade_id": "case-sub-twice", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_2_5():
    x = torch.tensor(10.0, requires_grad=True)
    for i in range(5):
        w = (x - 1) - i
    for step in range(2):
        w.backward()
    print("x.grad:", x.grad)


# %% nbgrader={"grade": false, "grade_id": "guess-sub-twice", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_2_5 = "?"  # "success" or "error at step N"
### BEGIN SOLUTION
guess_2_5 = "success"
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "predict-sub-twice", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_2_5, guess_2_5)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# The derivatives of `a - b` are 1 for `a` and −1 for `b`. Neither depends on a value, so nothing is saved.
#
# </details>

# %% [markdown]
# ### Case 2.6
#
# Perhaps the size of the graph matters? Now each addition uses the result of the one before. The name `start`
# keeps the leaf.


# %% nbgrader={"grade": false, "grade_id": "case-chain-add", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_2_6():
    start = x = torch.tensor(10.0, requires_grad=True)
    for i in range(5):
        x = x + 1
    for step in range(2):
        x.backward()
    print("start.grad:", start.grad)


# %% nbgrader={"grade": false, "grade_id": "guess-chain-add", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_2_6 = "?"  # "success" or "error at step N"
### BEGIN SOLUTION
guess_2_6 = "success"
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "predict-chain-add", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_2_6, guess_2_6)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# This time the five nodes are connected in a chain, but none of them saves anything. The length of the chain
# does not matter.
#
# </details>

# %% [markdown]
# ### Case 2.7
#
# The same values, from a slightly different formula.


# %% nbgrader={"grade": false, "grade_id": "case-chain-mul", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_2_7():
    start = x = torch.tensor(10.0, requires_grad=True)
    for i in range(5):
        x = x * 1 + 1
    for step in range(2):
        x.backward()
    print("start.grad:", start.grad)


# %% nbgrader={"grade": false, "grade_id": "guess-chain-mul", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_2_7 = "?"  # "success" or "error at step N"
### BEGIN SOLUTION
guess_2_7 = "error at step 1"
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "predict-chain-mul", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_2_7, guess_2_7)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# Each `* 1` saves its 1. One spent node anywhere on the path is enough to stop a walk.
#
# </details>

# %% [markdown]
# So here is the rule that the programmer was looking for: a node saves what its derivative needs, and a
# second walk fails where something was freed.
#
# You can test any operation in this way. Before you run the cell, think of each derivative: does it need a
# value? Then add some operations of your own.
#
# `relu(x)` is `max(0, x)`. `tanh(x)` lies between -1 and 1, and its derivative is `1 - tanh(x)**2`. `view`
# gives the same numbers another shape.


# %%
def survives_two_calls(operation):
    result = operation(torch.ones(1, requires_grad=True))
    result.backward()
    try:
        result.backward()
    except RuntimeError:
        return False
    return True


operations = {"-x": torch.neg, "sum": torch.sum, "mean": torch.mean, "clone": torch.clone}
operations |= {"view": lambda x: x.view(1, 1), "x ** 2": lambda x: x**2}
operations |= {"exp": torch.exp, "relu": torch.relu, "tanh": torch.tanh}
for name, operation in operations.items():
    print(f"{name:8}{survives_two_calls(operation)}")


# %% [markdown]
# ## Repair the scalar loop
#
# A **scalar** is a single number. The first lines compute `w` from the scalar `x`. Train `x` so that `w`
# comes close to `target`. Each step should follow the gradient of `(w - target)²`, at the value that `x` has
# in that epoch.


# %% nbgrader={"grade": false, "grade_id": "repair-scalar-chain", "locked": false, "schema_version": 3, "solution": true, "task": false}
def train(x, optimizer, target, epochs):
    w = (x * 2 + 4) / 3
    for i in range(5):
        w = w * 1 + 1
    for epoch in range(epochs):
        loss = (w - target) ** 2
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
### BEGIN SOLUTION
def train(x, optimizer, target, epochs):
    for epoch in range(epochs):
        w = (x * 2 + 4) / 3
        for i in range(5):
            w = w * 1 + 1
        loss = (w - target) ** 2
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "check-scalar-chain", "locked": true, "points": 4, "schema_version": 3, "solution": false, "task": false}
check("scalar-chain", train)
### BEGIN HIDDEN TESTS
check("scalar-chain", train, seed=40, size=335, epochs=25, brief=True)
### END HIDDEN TESTS

# %%
hint("scalar-chain")  # if you need help: each run gives one more hint

# %% [markdown]
# ## Changing a tensor in place
#
# `a + 1` makes a new tensor. `a += 1` works **in place**: it writes the new values into the memory that `a`
# already has. What does that do to a graph which has used `a`?
#
# The next two cases call `backward()` only once. PyTorch does not allow `+=` on a leaf that requires grad, so
# they change a copy, `x.clone()`. The gradient flows through the copy back to `x`.

# %% [markdown]
# ### Case 2.8
#
# `a` changes after `w` has been computed from it.


# %% nbgrader={"grade": false, "grade_id": "case-inplace-after-mul", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_2_8():
    x = torch.tensor(3.0, requires_grad=True)
    a = x.clone()
    w = a * a
    a += 1
    w.backward()
    print("x.grad:", x.grad)


# %% nbgrader={"grade": false, "grade_id": "guess-inplace-after-mul", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_2_8 = "?"  # "success" or "error at step N"
### BEGIN SOLUTION
guess_2_8 = "error at step 0"
### END SOLUTION

# %%
ask(case_2_8, "square-then-change", "?")  # write your guess above first: an answer runs the case

# %% nbgrader={"grade": true, "grade_id": "predict-inplace-after-mul", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_2_8, guess_2_8)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# The derivative of `a * a` is `2 * a`, so the node saves `a`. It saves a reference, not a copy. `a` is now 4,
# so the gradient would be 8, and the right gradient is 6.
#
# PyTorch protects you from this. Each tensor has a **version**: a counter that goes up with each in-place
# change. A node remembers the version of each tensor that it saves. If the version is different during the
# walk, the node raises an error. With `w = a * 2` there is no error, because `a` is not saved.
#
# Some changes are not counted. `a.data` gives the same memory with a counter of its own. After `a.data += 1`
# there is no error, and you get the wrong gradient, 8.
#
# </details>

# %% [markdown]
# ### Case 2.9
#
# Only one character is different.


# %% nbgrader={"grade": false, "grade_id": "case-inplace-after-add", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_2_9():
    x = torch.tensor(3.0, requires_grad=True)
    a = x.clone()
    w = a + a
    a += 1
    w.backward()
    print("x.grad:", x.grad)


# %% nbgrader={"grade": false, "grade_id": "guess-inplace-after-add", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_2_9 = "?"  # "success" or "error at step N"
### BEGIN SOLUTION
guess_2_9 = "success"
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "predict-inplace-after-add", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_2_9, guess_2_9)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# No node saved `a`, so no node checks its version.
#
# You have now seen both errors, and both are about saved tensors. *A second time* means that a saved tensor
# was **freed**. *Modified by an inplace operation* means that a saved tensor was **changed**.
#
# </details>

# %% [markdown]
# Some nodes save their *result* instead of their input. The derivative of `exp(x)` is `exp(x)` itself, so its
# node keeps the result. The nodes of `relu` and `tanh` also keep theirs.
#
# In this replay, watch the saved result at the line `y += 1`. That line causes the fault, but the error comes
# only later, during the walk.


# %%
def change_a_saved_result():
    x = torch.tensor(3.0, requires_grad=True)
    y = x.exp()
    y += 1
    y.backward()


replay(change_a_saved_result)

# %% [markdown]
# Our rule has an exception. Changing *part* of a tensor in place, as in `y[:2] += 1`, makes a node called
# `CopySlices`. It holds the node of the addition inside itself, and a walk frees that whole inner node. So a
# second walk fails, although an addition saves no tensor.


# %%
def add_to_all(x):
    y = x.clone()
    y += 1
    return y


def add_to_a_part(x):
    y = x.clone()
    y[:2] += 1
    return y


print("y += 1    ", survives_two_calls(add_to_all))
print("y[:2] += 1", survives_two_calls(add_to_a_part))

# %% [markdown]
# ## Repair the in-place change
#
# Let `a` be the model's output. The loss should compare `a² + (a + 1)` with `targets`.


# %% nbgrader={"grade": false, "grade_id": "repair-square-then-shift", "locked": false, "schema_version": 3, "solution": true, "task": false}
def train(model, optimizer, inputs, targets, epochs):
    for epoch in range(epochs):
        a = model(inputs)
        w = a * a
        a += 1
        loss = mse_loss(w + a, targets)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
### BEGIN SOLUTION
def train(model, optimizer, inputs, targets, epochs):
    for epoch in range(epochs):
        a = model(inputs)
        w = a * a
        shifted = a + 1
        loss = mse_loss(w + shifted, targets)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "check-square-then-shift", "locked": true, "points": 4, "schema_version": 3, "solution": false, "task": false}
check("square-then-shift", train)
### BEGIN HIDDEN TESTS
check("square-then-shift", train, seed=36, size=337, epochs=23, brief=True)
### END HIDDEN TESTS

# %%
hint("square-then-shift")  # if you need help: each run gives one more hint

# %% [markdown]
# ## On your own: an adapter
#
# You have a trained layer with the weights `base`, and you want to adapt it to new data. `base` stays fixed,
# and you learn a correction `delta`. In every epoch, the layer's output should be
# `tanh(inputs @ (base + delta)) + inputs`, with the current `delta`. (`@` is the matrix product.)
#
# A last layer, `head`, turns that output into a prediction. The optimizer trains `delta` and `head`.


# %% nbgrader={"grade": false, "grade_id": "repair-adapter-weights", "locked": false, "schema_version": 3, "solution": true, "task": false} tags=["new-setting"]
def train(base, delta, head, optimizer, inputs, targets, epochs):
    weight = base + delta
    for epoch in range(epochs):
        hidden = torch.tanh(inputs @ weight)
        hidden += inputs
        loss = mse_loss(head(hidden), targets)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
### BEGIN SOLUTION
def train(base, delta, head, optimizer, inputs, targets, epochs):
    for epoch in range(epochs):
        weight = base + delta
        hidden = torch.tanh(inputs @ weight)
        hidden = hidden + inputs
        loss = mse_loss(head(hidden), targets)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "check-adapter-weights", "locked": true, "points": 18, "schema_version": 3, "solution": false, "task": false}
check("adapter-weights", train)
### BEGIN HIDDEN TESTS
check("adapter-weights", train, seed=39, size=309, epochs=24, brief=True)
### END HIDDEN TESTS

# %%
hint("adapter-weights")  # if you need help: each run gives one more hint

# %% [markdown]
# ## The rule to keep
#
# **Backward frees what the nodes saved, and the graph itself stays.** The nodes of `a + b` and `clone` save
# nothing, so they can be walked many times. A loop that raises no error may therefore still use an old
# result.
#
# The story comes from the forum thread *Why autograd graph is not freed?*
