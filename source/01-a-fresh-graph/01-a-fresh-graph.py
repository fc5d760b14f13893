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
# # 1. A fresh graph
#
# What a graph, a leaf and a saved tensor are, and what one backward call uses up.
#
# Some training loops call `backward()` a million times. Others stop at the second call with *Trying to
# backward through the graph a second time*. The thread *Why is `retain_graph=True` needed in some case but
# not in other* asks what tells them apart. Run each cell with Shift+Enter.

# %% nbgrader={"grade": false, "grade_id": "setup", "locked": true, "schema_version": 3, "solution": false, "task": false}
import torch
from torch import nn
from torch.nn.functional import cross_entropy, mse_loss
from torchviz import make_dot

from autograder import check, hint, predict, show

# %% [markdown]
# ## The record of a computation
#
# Ask for a tensor's gradient, and PyTorch records each operation on it as a **node**. The nodes form a
# **graph**, and a result's `grad_fn` is its way in.

# %%
w = torch.tensor([1.0, 2.0], requires_grad=True)
x = torch.tensor([3.0, 4.0])
loss = (w * x).sum()

print("loss.grad_fn:", loss.grad_fn.name())
print("w.grad_fn:   ", w.grad_fn)

# %% [markdown]
# No recorded operation made `w`, so it is a **leaf**: the graph starts there. The library torchviz draws the
# graph. The leaf is blue, and the `AccumulateGrad` node below it is what will fill `w.grad`.

# %%
show(make_dot(loss, params={"w": w}, show_saved=True))

# %% [markdown]
# The derivative of `w * x` with respect to `w` is `x`, so the multiplication's node holds on to `x`. That is
# a **saved tensor**, drawn in orange. In a real network, saved tensors can take more memory than the weights.
#
# `backward()` walks from the loss to the leaves, and adds each leaf's gradient to its `.grad`. Our own `show`
# draws the graph before and after that walk.

# %%
show(loss)
loss.backward()
print("w.grad:", w.grad)
show(loss)

# %% [markdown]
# The nodes are still there, but the walk **freed** what they had saved. Such a node is spent: it can no
# longer compute its derivative.
#
# ## Predict
#
# Each case is a function. Read it and run its cell, which only defines it. Then replace the `"?"` in the next
# cell with `"success"`, or with the value that `step` has when it raises, as in `"error at step 3"`. Success
# means only that nothing raises. `predict` then runs the case.

# %% [markdown]
# ### Case 1.1
#
# A classifier, one batch, and three backward calls.


# %% nbgrader={"grade": false, "grade_id": "case-same-loss-twice", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_1_1():
    model = nn.Linear(784, 10)
    images, labels = torch.rand(64, 784), torch.randint(10, (64,))
    loss = cross_entropy(model(images), labels)
    for step in range(3):
        loss.backward()
        print(f"step {step}: gradient norm {model.weight.grad.norm():.3f}")


# %% nbgrader={"grade": false, "grade_id": "guess-same-loss-twice", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_1_1 = "?"  # "success" or "error at step N"
### BEGIN SOLUTION
guess_1_1 = "error at step 1"
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "predict-same-loss-twice", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_1_1, guess_1_1)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# One forward pass made one graph. Step 0 walked it and freed its saved tensors, which step 1 then needed.
#
# The full message advises `retain_graph=True`, which makes `backward()` keep the saved tensors. That is
# seldom the repair, as the coming lessons show, and this course's grader does not accept it.
#
# </details>

# %% [markdown]
# ### Case 1.2
#
# The thread's classifier. One line has moved.


# %% nbgrader={"grade": false, "grade_id": "case-logistic-fresh-graph", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_1_2():
    model = nn.Linear(784, 10)
    images, labels = torch.rand(64, 784), torch.randint(10, (64,))
    for step in range(3):
        loss = cross_entropy(model(images), labels)
        loss.backward()
        print(f"step {step}: gradient norm {model.weight.grad.norm():.3f}")


# %% nbgrader={"grade": false, "grade_id": "guess-logistic-fresh-graph", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_1_2 = "?"  # "success" or "error at step N"
### BEGIN SOLUTION
guess_1_2 = "success"
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "predict-logistic-fresh-graph", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_1_2, guess_1_2)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# Every forward pass records a new graph, and each is walked once. The layers do nothing special to arrange
# that: recording is a side effect of running the operations.
#
# Now look at the norms: one, two and three times the same gradient. The graph is new on each pass, but
# `.grad` belongs to the leaf, and `backward()` adds to it.
#
# </details>

# %% [markdown]
# ## Repair the classifier's loop
#
# Here is that loop with an optimizer. Each step should use the gradient of that epoch's loss alone.
#
# Run the next two cells to see what is wrong, then edit `train` and run both again. The grader builds a model
# and data, calls your function, and watches its gradients and memory. Any correct spelling passes, as long as
# it steps the optimizer that it is given.


# %% nbgrader={"grade": false, "grade_id": "repair-logistic-loop", "locked": false, "schema_version": 3, "solution": true, "task": false}
def train(model, optimizer, images, labels, epochs):
    for epoch in range(epochs):
        loss = cross_entropy(model(images), labels)
        loss.backward()
        optimizer.step()
### BEGIN SOLUTION
def train(model, optimizer, images, labels, epochs):
    for epoch in range(epochs):
        loss = cross_entropy(model(images), labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "check-logistic-loop", "locked": true, "points": 3, "schema_version": 3, "solution": false, "task": false}
check("logistic-loop", train)
### BEGIN HIDDEN TESTS
check("logistic-loop", train, seed=21, size=331, epochs=24, brief=True)
### END HIDDEN TESTS

# %%
hint("logistic-loop")  # if you are stuck: each run gives one more

# %% [markdown]
# ## What about the weights?
#
# A later reader of the thread wonders: nodes save weights too, and backward frees what was saved. Does that
# take the weights with it?

# %% [markdown]
# ### Case 1.3
#
# The second layer's node saves its weight. We use that weight after backward, and after the step.


# %% nbgrader={"grade": false, "grade_id": "case-weights-survive-backward", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_1_3():
    model = nn.Sequential(nn.Linear(4, 8), nn.Linear(8, 1))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    weight = model[1].weight
    for step in range(2):
        before = weight.detach().clone()
        model(torch.rand(16, 4)).mean().backward()
        print(f"step {step}: equal after backward: {torch.equal(weight, before)}", end="; ")
        optimizer.step()
        print(f"after the step: {torch.equal(weight, before)}")


# %% nbgrader={"grade": false, "grade_id": "guess-weights-survive-backward", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_1_3 = "?"  # "success" or "error at step N"
### BEGIN SOLUTION
guess_1_3 = "success"
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "predict-weights-survive-backward", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_1_3, guess_1_3)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# Freeing drops the *node's reference* to a tensor. The memory goes only if nobody else holds it, and the
# model still holds its weights.
#
# `backward()` leaves their values alone. `optimizer.step()` changes them in place, and the next forward pass
# records a graph from the new values.
#
# </details>

# %% [markdown]
# ### Case 1.4
#
# From an answer in *PyTorch 用于回归的 Autograd* (autograd for regression): every backward call here is on a new
# tensor.


# %% nbgrader={"grade": false, "grade_id": "case-loss-from-loss", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_1_4():
    model = nn.Linear(4, 1)
    loss = mse_loss(model(torch.rand(16, 4)), torch.rand(16, 1))
    for step in range(3):
        loss.backward()
        print(f"step {step} is done")
        loss = mse_loss(loss, torch.tensor(0.25))


# %% nbgrader={"grade": false, "grade_id": "guess-loss-from-loss", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_1_4 = "?"  # "success" or "error at step N"
### BEGIN SOLUTION
guess_1_4 = "error at step 1"
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "predict-loss-from-loss", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_1_4, guess_1_4)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# A new tensor does not mean a new graph. The second loss adds one node on top of the first loss's graph, and
# its walk goes on down into the spent part.
#
# </details>

# %% [markdown]
# Draw the two losses, after the first one's backward call. A linear layer makes two nodes: `TBackward0` for
# transposing its weight, and `AddmmBackward0` for the product, which saves the input as `mat1`.

# %%
model = nn.Linear(4, 1)
first = mse_loss(model(torch.rand(16, 4)), torch.rand(16, 1))
first.backward()
second = mse_loss(first, torch.tensor(0.25))
show({"first": first, "second": second}, names=model)

# %% [markdown]
# ## Repair the second loss
#
# Each step should follow the gradient of `fit + overshoot`. Both terms must train the model.


# %% nbgrader={"grade": false, "grade_id": "repair-second-loss", "locked": false, "schema_version": 3, "solution": true, "task": false}
def train(model, optimizer, inputs, targets, budget, epochs):
    for epoch in range(epochs):
        optimizer.zero_grad()
        fit = mse_loss(model(inputs), targets)
        fit.backward()
        overshoot = mse_loss(fit, budget)
        overshoot.backward()
        optimizer.step()
### BEGIN SOLUTION
def train(model, optimizer, inputs, targets, budget, epochs):
    for epoch in range(epochs):
        optimizer.zero_grad()
        fit = mse_loss(model(inputs), targets)
        overshoot = mse_loss(fit, budget)
        (fit + overshoot).backward()
        optimizer.step()
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "check-second-loss", "locked": true, "points": 3, "schema_version": 3, "solution": false, "task": false}
check("second-loss", train)
### BEGIN HIDDEN TESTS
check("second-loss", train, seed=69, size=307, epochs=25, brief=True)
### END HIDDEN TESTS

# %%
hint("second-loss")  # if you are stuck: each run gives one more

# %% [markdown]
# ## On your own: micro-batches
#
# Your data comes as a list of small batches. You want **one step an epoch**, on the gradient of the **mean**
# of that epoch's batch losses.


# %% nbgrader={"grade": false, "grade_id": "repair-micro-batches", "locked": false, "schema_version": 3, "solution": true, "task": false} tags=["new-setting"]
def train(model, optimizer, batches, epochs):
    total = 0
    for epoch in range(epochs):
        optimizer.zero_grad()
        for inputs, targets in batches:
            total = total + mse_loss(model(inputs), targets) / len(batches)
            total.backward()
        optimizer.step()
### BEGIN SOLUTION
def train(model, optimizer, batches, epochs):
    for epoch in range(epochs):
        optimizer.zero_grad()
        for inputs, targets in batches:
            loss = mse_loss(model(inputs), targets) / len(batches)
            loss.backward()
        optimizer.step()
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "check-micro-batches", "locked": true, "points": 12, "schema_version": 3, "solution": false, "task": false}
check("micro-batches", train)
### BEGIN HIDDEN TESTS
check("micro-batches", train, seed=74, size=305, epochs=24, brief=True)
### END HIDDEN TESTS

# %%
hint("micro-batches")  # if you are stuck: each run gives one more

# %% [markdown]
# ## The rule to keep
#
# **One forward pass pays for one backward pass.** The weights and their `.grad` outlive it; the saved tensors
# do not.
