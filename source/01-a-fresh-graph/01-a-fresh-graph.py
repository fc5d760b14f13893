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
# **After this lesson you can** read the graph that PyTorch records, say what `backward()` changes, and repair
# a training loop that uses a graph or a gradient twice.
#
# **You need** Python, a little practice with tensors, and the derivative of a function such as $x^2$.
# Everything else is explained here. Run each cell with Shift+Enter, from the top down.

# %% nbgrader={"grade": false, "grade_id": "setup", "locked": true, "schema_version": 3, "solution": false, "task": false}
import torch
from torch import nn
from torch.nn.functional import cross_entropy, mse_loss
from torchviz import make_dot

from autograder import check, hint, predict, show

# %%
from autograder import ask, replay

# %% [markdown]
# ## Gradients
#
# A model has **weights**, also called **parameters**: the numbers that training changes. Its **loss** is one
# number that says how wrong the model is. The **gradient** holds the derivative of the loss with respect to
# each weight. It says how fast the loss changes when that weight grows.
#
# The part of PyTorch that computes gradients is **autograd**. `requires_grad=True` tells it that you want the
# gradient for a tensor. Here is a very small model, with one weight `w` and one input `x`.

# %%
w = torch.tensor(2.0, requires_grad=True)
x = torch.tensor(3.0)
y = w * x
loss = y**2

print("loss.grad_fn:", loss.grad_fn.name())
print("y.grad_fn:   ", y.grad_fn.name())
print("w.grad_fn:   ", w.grad_fn)

# %% [markdown]
# Computing the loss is called the **forward pass**. During it, autograd records each operation that has an
# input which requires grad. The record of one operation is a **node**. Each node is connected to the nodes
# that made its inputs, and together they form a **graph**.
#
# A result's `grad_fn` is the node that made it. `MulBackward0` is the node of `*`, and `PowBackward0` is the
# node of `**`. No recorded operation made `w`, so it has none. Such a tensor is a **leaf**: the graph starts
# there.
#
# ## The chain rule
#
# The **chain rule** says: to differentiate several operations in a row, multiply their derivatives. Here `x`
# is 3 and `y` is 6, so
#
# $$\frac{d\,\text{loss}}{dw} = \frac{d\,\text{loss}}{dy} \cdot \frac{dy}{dw} = 2y \cdot x = 12 \cdot 3 = 36$$
#
# Each node computes one of these factors. The node of `y**2` needs `y`, and the node of `w * x` needs `x`. So
# each node keeps the tensor that it will need. That is a **saved tensor**. In a real network, the saved
# tensors can take more memory than the weights.
#
# `make_dot`, from the library torchviz, draws the graph. The leaf is blue, the nodes are grey, and the loss
# is green. Saved tensors are orange. They have PyTorch's own names: `self` for an operation's first input,
# and `other` for its second. `()` is the shape of a single number. The extra node `AccumulateGrad` delivers
# the leaf's gradient.

# %%
show(make_dot(loss, params={"w": w}, show_saved=True))

# %% [markdown]
# ## The backward pass
#
# `loss.backward()` runs the **backward pass**. It visits the nodes one by one, from the loss to the leaves,
# and applies the chain rule. We say that it **walks** the graph. The gradient of `w` arrives in `w.grad`.
#
# This course's own `show` draws the graph before and after the walk.

# %%
show(loss)
loss.backward()
print("w.grad:", w.grad)
show(loss)

# %% [markdown]
# The gradient is 36, as we computed. The nodes are still there, but the walk **freed** their saved tensors,
# so that the memory can be used again. A node that has lost its saved tensors is **spent**: it can no longer
# compute its derivative. The pictures mark it *freed*, and mark a node that still has its saved tensors
# *live*.
#
# ## Training
#
# An **optimizer** uses the gradient to make the loss smaller. One call of `optimizer.step()` is an
# **optimizer step**: it moves each weight a little. The simplest optimizer, SGD, subtracts the gradient times
# a small number, the learning rate `lr`. `optimizer.zero_grad()` sets the `.grad` of its weights back to
# `None`.
#
# A **training loop** repeats a forward pass, a backward pass and a step. The examples that go through the
# model together are a **batch**. One pass over all the data is an **epoch**. Most loops in this course have a
# single batch, so one epoch is one turn of the loop.
#
# `replay` runs a function once, and then lets you move through that run, forwards and back. Click **Next**
# once. After that, the arrow keys work too, and so does the slider.
# Watch the graph grow line by line. Then watch `backward()` walk it: in which
# order are the two saved tensors freed, and when does `w.grad` get its value?


# %%
def one_epoch():
    w = torch.tensor(2.0, requires_grad=True)
    x = torch.tensor(3.0)
    optimizer = torch.optim.SGD([w], lr=0.01)
    y = w * x
    loss = y**2
    loss.backward()
    optimizer.step()


replay(one_epoch)

# %% [markdown]
# ## How the lessons work
#
# A **case** is a short function. You make a **prediction** about it, for one point:
#
# 1. Read the case and run its cell. That only defines the function.
# 2. In the next cell, replace `"?"` with your guess, and run that cell. Write `"success"` if you expect no
#    error. Otherwise write the value that the loop variable `step` has when the error is raised, as in
#    `"error at step 3"`. Steps count from 0.
# 3. Run the `predict` cell. It runs the case and marks your guess, and it offers a replay of the run.
# 4. Open **Why**. If your guess was wrong, change it and run both cells again.
#
# "Success" means only that there is no error. The result can still be wrong. So some cases also have a
# **question**, in an `ask` cell. Run that cell to see the choices. Then replace its `"?"` with one of them,
# and run it again. Questions give no points, and each wrong choice gets its own explanation.
#
# ## One loop runs, and another stops
#
# A programmer has two training loops. One trains a classifier for images of digits, and calls `backward()` in
# every epoch with no trouble. The other stops with the error *Trying to backward through the graph a second
# time*. Many web pages say to add `retain_graph=True`. The programmer wants to understand the error first:
# what makes the two loops different?
#
# We start from the classifier. (Lesson 6 repairs the other loop.) `nn.Linear(784, 10)` is a layer that turns
# 784 pixels into 10 scores, and `cross_entropy` is the usual loss for such scores. The **norm** of a gradient
# is its length: one number that says how large it is.

# %% [markdown]
# ### Case 1.1
#
# The classifier, one batch of random images, and three backward calls.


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
# There is one forward pass, so there is one graph. Step 0 walks it and frees its saved tensors. Step 1 needs
# those tensors, and they are gone.
#
# The full error message suggests `retain_graph=True`, which tells `backward()` to keep the saved tensors.
# That is rarely the right repair, and no scored repair in this course accepts it. Lessons 3 and 4 show what
# it costs, and lesson 10 shows when it is right.
#
# </details>

# %% [markdown]
# ### Case 1.2
#
# The same code, but one line has moved.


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

# %%
ask(case_1_2, "classifier-gradient", "?")  # write your guess above first: an answer runs the case

# %% nbgrader={"grade": true, "grade_id": "predict-logistic-fresh-graph", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_1_2, guess_1_2)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# This is the programmer's loop that runs. Every forward pass records a new graph, and each graph is walked
# once. The layers do nothing special for this. Autograd records operations whenever they run.
#
# Now look at the norms: one, two and three times the same gradient. The graph is new in each step, but
# `.grad` belongs to the leaf. `backward()` **adds** to `.grad`, and does not replace it.
#
# </details>

# %% [markdown]
# ## Repair the classifier's loop
#
# In a **repair**, you get a function `train` that has a fault:
#
# 1. Run its cell, and then the `check` cell. The check builds a model and data, calls `train`, and watches
#    its gradients and memory. The report says what is wrong.
# 2. Edit `train`, and run both cells again, until the check passes. Any correct code passes, if it uses the
#    optimizer that it is given.
# 3. If you need help, run the `hint` cell. There are three **hints**, and they cost no points.
#
# Here is the classifier's loop with an optimizer. Each step should use the gradient of that epoch's loss
# alone.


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
hint("logistic-loop")  # if you need help: each run gives one more hint

# %% [markdown]
# ## What about the weights?
#
# Another programmer now has a worry. A node can save a weight, and `backward()` frees what the nodes saved.
# So does the model lose its weights in every backward pass?

# %% [markdown]
# ### Case 1.3
#
# `nn.Sequential` runs two layers in a row, and the second layer's node saves that layer's weight.
# `weight.detach().clone()` makes a copy of the weight, outside any graph. We compare the weight with this
# copy twice: after the backward pass, and after the step.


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

# %%
ask(case_1_3, "second-layer-weight", "?")  # write your guess above first: an answer runs the case

# %% nbgrader={"grade": true, "grade_id": "predict-weights-survive-backward", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_1_3, guess_1_3)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# A node does not copy the tensor that it saves. It holds a **reference** to it, as a Python variable does.
# Freeing removes only that reference. The memory is released when nothing else holds the tensor, and the
# model still holds its weights.
#
# `backward()` does not change the weights. `optimizer.step()` changes them **in place**: it writes new values
# into the same memory. The next forward pass records a graph from those values.
#
# </details>

# %% [markdown]
# ### Case 1.4
#
# Here each backward call is on a different tensor, because each loss is computed from the one before.
# `mse_loss` is the mean of the squared differences between its two arguments.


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
# A new tensor does not mean a whole new graph. The second loss adds one node to the graph of the first loss.
# Its walk starts at the new node, and then reaches the old nodes, which step 0 has spent.
#
# </details>

# %% [markdown]
# Here are the two losses, after the first one's backward call. Find the one node that is new. A linear layer
# makes two nodes. `TBackward0` is for transposing its weight. `AddmmBackward0` is for the matrix product, and
# saves the layer's input as `mat1`.

# %%
model = nn.Linear(4, 1)
first = mse_loss(model(torch.rand(16, 4)), torch.rand(16, 1))
first.backward()
second = mse_loss(first, torch.tensor(0.25))
show({"first": first, "second": second}, names=model)

# %% [markdown]
# The replay below has the same fault in five lines. Go to the last line, and watch how far the second walk
# gets before it stops.


# %%
def loss_from_loss():
    w = torch.tensor(2.0, requires_grad=True)
    first = w**2
    first.backward()
    second = first.sin()
    second.backward()


replay(loss_from_loss)

# %% [markdown]
# ## Repair the second loss
#
# This loop has two losses. `fit` is the model's error, and `overshoot` measures how far that error is from a
# fixed `budget`. Take one step in each epoch, on the gradient of `fit + overshoot`. Both terms must train the
# model.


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
hint("second-loss")  # if you need help: each run gives one more hint

# %% [markdown]
# ## On your own: micro-batches
#
# Data that is too large for one forward pass can be split into small batches, called **micro-batches**. Here
# `batches` is a list of them. Take **one step in each epoch**, on the gradient of the **mean** of that
# epoch's batch losses.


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
hint("micro-batches")  # if you need help: each run gives one more hint

# %% [markdown]
# ## The rule to keep
#
# **Run a new forward pass for each backward pass.** A backward pass frees the saved tensors. The weights and
# their `.grad` stay.
#
# The story comes from the forum thread *Why is `retain_graph=True` needed in some case but not in other*.
