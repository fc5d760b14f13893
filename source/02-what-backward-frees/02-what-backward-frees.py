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
# Lesson 1 said that a backward call frees a graph's saved tensors. The asker in a forum thread tried that on
# single numbers, and got results that seemed to follow no rule. Find the rule.
#
# Guess `"success"` or `"error at step N"`, where N is the value of `step` when the case raises, or 0 if it
# has no `step`.

# %% nbgrader={"grade": false, "grade_id": "setup", "locked": true, "schema_version": 3, "solution": false, "task": false}
import torch
from torch.nn.functional import mse_loss
from torchviz import make_dot

from autograder import check, hint, predict, show

# %% [markdown]
# ## Plus and times
#
# Two of the thread's posts were screenshots, so cases 2.1, 2.3, 2.6 and 2.7 are rebuilt from the replies to
# them.

# %% [markdown]
# ### Case 2.1
#
# Five additions, then two backward calls.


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

# %% nbgrader={"grade": true, "grade_id": "predict-add-twice", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_2_1, guess_2_1)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# The derivative of a sum is 1, whatever was added. The node saved nothing, so the first call had nothing to
# free.
#
# The first loop builds no chain, either: each pass makes a new `w` from `x` and drops the old one. Two calls
# add 1 each.
#
# </details>

# %% [markdown]
# ### Case 2.2
#
# The same, with a factor.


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

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# The derivative of `x * 2` is 2, so the node saved the 2, as a tensor, and the first call freed it.
#
# A reply in the thread says that `*` needs its inputs. It saves only what the wanted derivatives need: here
# the constant, and **not** `x`.
#
# </details>

# %% [markdown]
# Draw both. Then ask the multiplication's node what it holds: `self` is the left operand, and `other` the
# right.

# %%
x = torch.tensor(10.0, requires_grad=True)
plus, times = x + 2, x * 2
show(make_dot((plus, times), params={"x": x}, show_saved=True))
print("self: ", times.grad_fn._saved_self)
print("other:", times.grad_fn._saved_other)

# %% [markdown]
# And after one backward call on each:

# %%
plus.backward()
times.backward()
show({"plus": plus, "times": times})

# %% [markdown]
# ### Case 2.3
#
# `torch.autograd.grad(w, x)` walks the graph as `backward()` does, and returns the gradient.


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

# %% nbgrader={"grade": true, "grade_id": "predict-add-grad-twice", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_2_3, guess_2_3)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# `grad` frees saved tensors just as `backward()` does, and again there are none. Note that it leaves `x.grad`
# alone.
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
# Autograd does not simplify. A division saves its divisor, even when that is 1.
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
# A subtraction's derivatives are 1 and −1. Neither depends on a value, so nothing is saved.
#
# </details>

# %% [markdown]
# ### Case 2.6
#
# Now each pass builds on the last one's result.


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
# This is a real chain of five nodes, and none of them saves anything. The depth of a graph does not matter.
#
# </details>

# %% [markdown]
# ### Case 2.7
#
# The same values, by another route.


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
# You can test any operation in this way. Add some of your own.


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
# Train `x` so that `w`, which the first lines compute from it, comes close to `target`. Each step should
# follow the gradient of `(w - target)²` at the present `x`.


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
hint("scalar-chain")  # if you are stuck: each run gives one more

# %% [markdown]
# ## Changing a tensor in place
#
# The thread's last reply connects all this with in-place operations. `a += 1` writes into the memory that `a`
# has, where `a + 1` makes a new tensor. These cases call backward once.

# %% [markdown]
# ### Case 2.8
#
# `a` changes after it has been used.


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

# %% nbgrader={"grade": true, "grade_id": "predict-inplace-after-mul", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_2_8, guess_2_8)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# The derivative of `a * a` needs `a`, and a node saves a reference, not a copy. With `a` now 4, the gradient
# would be 8 in place of 6.
#
# So a tensor counts its in-place changes in a **version**, and the node raises if that has moved since the
# save. With `w = a * 2` the case succeeds, because `a` is not saved.
#
# Some writes go uncounted, such as those through `.data`. With `a.data += 1` nothing raises, and you get the
# 8.
#
# </details>

# %% [markdown]
# ### Case 2.9
#
# One character differs.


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
# No node saved `a`, so none minds that it changed. Both errors concern saved tensors: one says *it is gone*,
# the other *it is no longer the same*.
#
# </details>

# %% [markdown]
# Some nodes, such as those of `exp`, `relu` and `tanh`, save their *result*. Changing that has the same
# effect.

# %%
x = torch.tensor(3.0, requires_grad=True)
y = x.exp()
y += 1
show(y)

# %% [markdown]
# ## Repair the in-place change
#
# With `a` as the model's output, the prediction should be `a² + (a + 1)`.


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
hint("square-then-shift")  # if you are stuck: each run gives one more

# %% [markdown]
# ## On your own: an adapter
#
# You fine-tune a layer by learning a correction `delta` to its fixed weights `base`. Its output should be
# `tanh(inputs @ (base + delta)) + inputs`, and the optimizer trains `delta` and `head`.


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
hint("adapter-weights")  # if you are stuck: each run gives one more

# %% [markdown]
# ## The rule to keep
#
# **Backward frees saved tensors, not nodes.** Nodes such as those of `+` and `clone` can be walked for ever,
# so a loop that does not raise may still be reusing an old result.
#
# The cases come from the thread *Why autograd graph is not freed?*
