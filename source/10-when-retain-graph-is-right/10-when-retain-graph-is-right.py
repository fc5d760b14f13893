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
# # 10. When retain_graph is right
#
# Several separate gradients from one forward pass: how to use the flag well, what it costs, and what else you
# can do.
#
# **After this lesson you can:**
#
# - recognise a task that needs several backward calls on one graph;
# - keep the graph for exactly as long as those calls need it;
# - compare the flag with its alternatives, in work and in memory.
#
# **You need** lessons 1 to 5, above all `torch.autograd.grad` and the in-place error, and `peak_memory` from
# lesson 7.

# %% nbgrader={"grade": false, "grade_id": "setup", "locked": true, "schema_version": 3, "solution": false, "task": false}
import matplotlib.pyplot as plt
import torch
from torch import nn
from torch.autograd import grad
from torch.nn.functional import mse_loss
from torch.utils.flop_counter import FlopCounterMode

from autograder import check, hint, peak_memory, predict, show

# %%
from autograder import ask, replay

# %% [markdown]
# ## The story
#
# An engineer has a network that models a robot arm. Its input is the **pose**: the angles of the arm's two
# joints. Its output is the **position** of the hand: x, y and z.
#
# To steer the hand, she needs to know how each output changes when each joint turns a little. These
# derivatives form a table, called the **Jacobian**. It has a row for each output, and a column for each
# input. Hers has 3 rows and 2 columns.
#
# One backward call gives the gradient of one number, which is one row. In lesson 9 we added two losses and
# called backward once. That cannot help here: she needs each row by itself, and not their sum.
#
# For each case, guess `"success"` or `"error at step N"`. N is the value of `step` when the case raises. An
# `ask` cell has a second question, with no points. Run it to see the question, then replace its `"?"` and run
# it again.
#
# ### Case 10.1
#
# She runs the network once. Then she calls `grad` three times, each time on a different output.


# %% nbgrader={"grade": false, "grade_id": "case-rows-of-one-pass", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_10_1():
    arm = nn.Sequential(nn.Linear(2, 8), nn.Tanh(), nn.Linear(8, 3))
    pose = torch.randn(2, requires_grad=True)
    position = arm(pose)
    for step in range(3):
        (row,) = grad(position[step], pose)
        print(f"row {step}:", row)


# %% nbgrader={"grade": false, "grade_id": "guess-rows-of-one-pass", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_10_1 = "?"  # "success" or "error at step N"
### BEGIN SOLUTION
guess_10_1 = "error at step 1"
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "predict-rows-of-one-pass", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_10_1, guess_10_1)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# The three outputs are entries of one tensor, so the same nodes computed all of them. The call for row 0 goes
# through those nodes and frees them. It frees whole saved tensors, and not only the part for one row.
#
# </details>

# %% [markdown]
# ### Case 10.2
#
# Now she passes `retain_graph` to each call. Look at its value in each step.


# %% nbgrader={"grade": false, "grade_id": "case-rows-retained", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_10_2():
    arm = nn.Sequential(nn.Linear(2, 8), nn.Tanh(), nn.Linear(8, 3))
    pose = torch.randn(2, requires_grad=True)
    position = arm(pose)
    for step in range(3):
        (row,) = grad(position[step], pose, retain_graph=step < 2)
        print(f"row {step}:", row)


# %% nbgrader={"grade": false, "grade_id": "guess-rows-retained", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_10_2 = "?"  # "success" or "error at step N"
### BEGIN SOLUTION
guess_10_2 = "success"
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "predict-rows-retained", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_10_2, guess_10_2)

# %%
ask(case_10_2, "arm-graph-afterwards", "?")

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# This is what the flag is for. She uses the same graph again on purpose, and no weight changes between the
# calls.
#
# The flag says "I will need this graph again". That is true for the first two calls. The last call has
# `retain_graph=False`, so it frees the saved tensors as usual.
#
# </details>

# %% [markdown]
# This replay computes a Jacobian with two rows. Watch the tensor that `tanh` saved, and the line of saved
# bytes. Both calls go through that node, but only the second one frees it.


# %%
def two_rows():
    pose = torch.tensor([0.5, 1.0], requires_grad=True)
    position = pose.tanh()
    grad(position[0], pose, retain_graph=True)
    grad(position[1], pose)


replay(two_rows)

# %% [markdown]
# ### Case 10.3
#
# One network learns three tasks, with one loss for each. They share one forward pass, and each task takes its
# own optimizer step. The flag is used as in case 10.2.


# %% nbgrader={"grade": false, "grade_id": "case-tasks-stepped-between", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_10_3():
    model = nn.Sequential(nn.Linear(2, 8), nn.Tanh(), nn.Linear(8, 3))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    losses = model(torch.randn(16, 2)).pow(2).mean(0)
    for step in range(3):
        optimizer.zero_grad()
        losses[step].backward(retain_graph=step < 2)
        optimizer.step()
        print(f"task {step} is done")


# %% nbgrader={"grade": false, "grade_id": "guess-tasks-stepped-between", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_10_3 = "?"  # "success" or "error at step N"
### BEGIN SOLUTION
guess_10_3 = "error at step 1"
### END SOLUTION

# %%
ask(case_10_3, "stepped-tasks-ending", "?")  # write your guess above first: an answer runs the case

# %% nbgrader={"grade": true, "grade_id": "predict-tasks-stepped-between", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_10_3, guess_10_3)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# The flag keeps the saved tensors, but it does not copy them. The last layer saved its weight, and the step
# for task 0 changed that weight in place. The call for task 1 needs the old value.
#
# So finish all the backward calls on a graph before you take a step.
#
# </details>

# %% [markdown]
# ### Case 10.4
#
# Three heads read the features of one trunk, as in lesson 9. There is no flag. Each call asks only for the
# gradient of one head's weight.


# %% nbgrader={"grade": false, "grade_id": "case-heads-only", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_10_4():
    trunk, heads = nn.Linear(2, 8), [nn.Linear(8, 1) for _ in range(3)]
    features = trunk(torch.randn(16, 2)).tanh()
    for step in range(3):
        (gradient,) = grad(heads[step](features).pow(2).mean(), heads[step].weight)
        print(f"head {step}: gradient norm {gradient.norm():.3f}")


# %% nbgrader={"grade": false, "grade_id": "guess-heads-only", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_10_4 = "?"  # "success" or "error at step N"
### BEGIN SOLUTION
guess_10_4 = "success"
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "predict-heads-only", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_10_4, guess_10_4)

# %%
ask(case_10_4, "trunk-graph-afterwards", "?")

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# `grad` runs only the nodes on the way to the tensors that you ask for, and frees only those. The way from a
# head's loss to its weight does not go through the trunk.
#
# `backward(inputs=...)` limits a call in the same way, when those inputs are leaves.
#
# </details>

# %% [markdown]
# Here is a small graph after such a call. Compare the head's nodes with the trunk's.

# %%
trunk, head = torch.ones(3, requires_grad=True), torch.ones(3, requires_grad=True)
loss = (head * trunk.tanh()).sum()
grad(loss, head)
show(loss)

# %% [markdown]
# ## Use the flag yourself
#
# This task has no points. It is the one task in lessons 1 to 11 where `retain_graph=True` belongs in the
# answer.
#
# An app gives a photo a score for each class, such as "cat" or "dog". To explain a score, it shows a
# **saliency map**: the gradient of that score with respect to the image. The map shows which pixels matter
# most.
#
# Repair `saliency_maps`. It receives an `image` that already requires grad, and a list of one or more class
# numbers.
#
# - Return a list with one map for each class in `classes`, in the same order.
# - The model is slow, so run it only **once**.
# - The app keeps the model's latest scores, so their graph stays after your function returns. Leave **no
#   saved tensors** in it.


# %%
def saliency_maps(model, image, classes):
    scores = model(image)
    maps = []
    for label in classes:
        (slope,) = grad(scores[label], image)
        maps.append(slope)
    return maps


# %% tags=["nbval-ignore-output"]
check("saliency-maps", saliency_maps)

# %%
hint("saliency-maps")  # if you are stuck: each run gives one more

# %% [markdown]
# <details><summary><b>An answer</b> (open after you have tried)</summary>
#
# ```python
# def saliency_maps(model, image, classes):
#     scores = model(image)
#     maps = []
#     for count, label in enumerate(classes, start=1):
#         (slope,) = grad(scores[label], image, retain_graph=count < len(classes))
#         maps.append(slope)
#     return maps
# ```
#
# Every call except the last one keeps the graph. With `retain_graph=True` on the last call too, the maps are
# still right. But then the saved tensors stay for as long as the app keeps the scores.
#
# </details>

# %% [markdown]
# ## What it costs
#
# Is the flag the best way to get separate gradients? Let us measure. This network has eight outputs, one for
# each task. `task_losses` returns their eight losses. It uses `functional_call`, which runs a module with the
# weights that you pass.

# %%
torch.manual_seed(0)
hidden = [layer for _ in range(6) for layer in (nn.Linear(64, 64), nn.Tanh())]
model, x = nn.Sequential(*hidden, nn.Linear(64, 8)), torch.randn(1000, 64)
weights = dict(model.named_parameters())


def task_losses(weights):
    return torch.func.functional_call(model, weights, x).pow(2).mean(0)


# %% [markdown]
# Here are three ways to get each task's gradient, and one way to get only their sum:
#
# - `retained` runs one forward pass, and keeps its graph until the last call.
# - `recomputed` runs a new forward pass for each task.
# - `jacrev` lets PyTorch do it. `torch.func.jacrev(f)` returns a function that computes the Jacobian of `f`.
# - `summed` adds the losses first.


# %%
def retained():
    losses = task_losses(weights)
    return [grad(losses[task], weights.values(), retain_graph=task < 7) for task in range(8)]


def recomputed():
    return [grad(task_losses(weights)[task], weights.values()) for task in range(8)]


def jacrev():
    with torch.no_grad():  # jacrev still differentiates, but its result gets no graph
        return torch.func.jacrev(task_losses)(weights)


def summed():
    return grad(task_losses(weights).sum(), weights.values())


# %% [markdown]
# First, check that they agree. `assert_close` raises if its two arguments differ by more than rounding.

# %%
torch.testing.assert_close(retained(), recomputed())
first_layer = torch.stack([gradients[0] for gradients in retained()])
torch.testing.assert_close(first_layer, jacrev()["0.weight"])
torch.testing.assert_close(first_layer.sum(0), summed()[0])

# %% [markdown]
# Now measure two costs. The **work** is the number of additions and multiplications in the matrix products,
# which `FlopCounterMode` counts. The **peak** is the most memory that tensors use at one time.


# %%
def cost(method):
    with FlopCounterMode(display=False) as counter:
        method()
    (peak,) = peak_memory((method() for _ in range(1)), device="cpu").peaks
    return counter.get_total_flops() / 1e6, peak / 1e6


# Grey, with no background, is readable on a light page and on a dark one.
plt.rcParams.update({"axes.facecolor": "none", "legend.facecolor": "none"})
for part in ("text.color", "axes.labelcolor", "axes.edgecolor", "xtick.color", "ytick.color"):
    plt.rcParams[part] = "grey"

# %% [markdown]
# Which way do you expect to do the least work? Which needs the most memory?

# %%
_, axes = plt.subplots(figsize=(7, 3), layout="constrained", frameon=False)
for method, marker in zip((retained, recomputed, jacrev, summed), "os^D", strict=True):
    work, peak = cost(method)
    axes.plot(work, peak, marker, markersize=9, label=method.__name__)
    print(f"{method.__name__:12}{work:6.0f} million operations, peak {peak:4.1f} MB")
axes.set(xlabel="million operations", ylabel="peak MB of CPU tensors", xlim=0, ylim=0)
axes.legend()
plt.show()

# %% [markdown]
# - `retained` runs seven fewer forward passes than `recomputed`, and here its peak is about the same. The
#   peak comes early in a backward call, when a new graph is still full too. The cost of the flag is that the
#   saved tensors stay until the last call.
# - `jacrev` does the same work as `retained`. It computes all eight rows at the same time, so it has the
#   highest peak.
# - `summed` does much less work than the others. If you need only the sum, use it.
#
# ## Other ways
#
# The flag is used correctly in the next two loops. Rewrite them without it anyway, so that you know the other
# ways too. These checks reject `retain_graph=True` in your code. They allow `torch.func`, although it keeps a
# graph inside.
#
# **A weighted sum.** Here `weights` has one number for each of three tasks, which says how important that
# task is. Take one step in each epoch, on the weighted sum of the tasks' gradients. The model may run only
# **once in each epoch**.


# %% nbgrader={"grade": false, "grade_id": "repair-weighted-tasks", "locked": false, "schema_version": 3, "solution": true, "task": false} tags=["new-setting"]
def train(model, optimizer, inputs, targets, weights, epochs):
    for epoch in range(epochs):
        optimizer.zero_grad()
        outputs = model(inputs)
        for task, weight in enumerate(weights):
            loss = weight * mse_loss(outputs[:, task], targets[:, task])
            loss.backward(retain_graph=task < len(weights) - 1)
        optimizer.step()
### BEGIN SOLUTION
def train(model, optimizer, inputs, targets, weights, epochs):
    for epoch in range(epochs):
        optimizer.zero_grad()
        outputs = model(inputs)
        losses = [mse_loss(outputs[:, task], targets[:, task]) for task in range(len(weights))]
        sum(weight * loss for weight, loss in zip(weights, losses, strict=True)).backward()
        optimizer.step()
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "check-weighted-tasks", "locked": true, "points": 4, "schema_version": 3, "solution": false, "task": false}
check("weighted-tasks", train)
### BEGIN HIDDEN TESTS
check("weighted-tasks", train, seed=27, size=337, epochs=23, brief=True)
### END HIDDEN TESTS

# %%
hint("weighted-tasks")  # if you are stuck: each run gives one more

# %% [markdown]
# **Balanced tasks.** One task can have a much larger gradient than the others, and then it decides the step
# almost alone. So this loop divides each task's gradient by its length, and then adds the three results. The
# length is taken over all the parameters together.
#
# Keep exactly these steps, one in each epoch. The model may run as often as you like.


# %% nbgrader={"grade": false, "grade_id": "repair-balanced-tasks", "locked": false, "schema_version": 3, "solution": true, "task": false} tags=["new-setting"]
def train(model, optimizer, inputs, targets, epochs):
    parameters = list(model.parameters())
    for epoch in range(epochs):
        optimizer.zero_grad()
        outputs = model(inputs)
        for task in range(3):
            loss = mse_loss(outputs[:, task], targets[:, task])
            gradients = grad(loss, parameters, retain_graph=task < 2)
            length = torch.cat([g.flatten() for g in gradients]).norm()
            for p, g in zip(parameters, gradients, strict=True):
                p.grad = g / length if p.grad is None else p.grad + g / length
        optimizer.step()
### BEGIN SOLUTION
def train(model, optimizer, inputs, targets, epochs):
    parameters = list(model.parameters())
    for epoch in range(epochs):
        optimizer.zero_grad()
        for task in range(3):
            loss = mse_loss(model(inputs)[:, task], targets[:, task])
            gradients = grad(loss, parameters)
            length = torch.cat([g.flatten() for g in gradients]).norm()
            for p, g in zip(parameters, gradients, strict=True):
                p.grad = g / length if p.grad is None else p.grad + g / length
        optimizer.step()
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "check-balanced-tasks", "locked": true, "points": 8, "schema_version": 3, "solution": false, "task": false}
check("balanced-tasks", train)
### BEGIN HIDDEN TESTS
check("balanced-tasks", train, seed=77, size=305, epochs=24, brief=True)
### END HIDDEN TESTS

# %%
hint("balanced-tasks")  # if you are stuck: each run gives one more

# %% [markdown]
# ## On your own: watching an arm
#
# The engineer now trains a model of an arm with four joints, and wants to see how its Jacobian changes. Her
# loop raises nothing, but its results are wrong.
#
# - Take one step in each epoch, on the `mse_loss` alone.
# - Return a list with the arm's 3 × 4 Jacobian at `pose`, computed after each epoch's step. The list must
#   hold no graph.
# - Do not use `retain_graph` here either.


# %% nbgrader={"grade": false, "grade_id": "repair-arm-jacobian", "locked": false, "schema_version": 3, "solution": true, "task": false} tags=["new-setting"]
def train(arm, optimizer, angles, positions, pose, epochs):
    jacobians = []
    pose.requires_grad_()
    for epoch in range(epochs):
        mse_loss(arm(angles), positions).backward()
        optimizer.step()
        optimizer.zero_grad()
        position, rows = arm(pose), []
        for axis in range(3):
            position[axis].backward(retain_graph=True)
            rows.append(pose.grad.clone())
        jacobians.append(torch.stack(rows))
    return jacobians
### BEGIN SOLUTION
def train(arm, optimizer, angles, positions, pose, epochs):
    jacobians = []
    for epoch in range(epochs):
        mse_loss(arm(angles), positions).backward()
        optimizer.step()
        optimizer.zero_grad()
        with torch.no_grad():
            jacobians.append(torch.func.jacrev(arm)(pose))
    return jacobians
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "check-arm-jacobian", "locked": true, "points": 8, "schema_version": 3, "solution": false, "task": false}
check("arm-jacobian", train)
### BEGIN HIDDEN TESTS
check("arm-jacobian", train, seed=38, size=331, epochs=23, brief=True)
### END HIDDEN TESTS

# %%
hint("arm-jacobian")  # if you are stuck: each run gives one more

# %% [markdown]
# ## The rule to keep
#
# **Keep a graph only if you can name the later call that needs it.** Take no optimizer step between the two
# calls, and let the last call free the graph.
