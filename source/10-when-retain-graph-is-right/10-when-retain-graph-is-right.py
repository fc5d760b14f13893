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
# Several separate gradients from one forward pass: the flag's proper use, its measured cost, and the
# alternatives.
#
# A robot arm's network has three outputs, and you need to know how each responds to each joint. That table is
# the **Jacobian**. A backward pass yields one row of it, and this time you cannot add the rows up.
#
# Guess `"success"` or `"error at step N"`, where N is the value of `step` when the case raises.

# %% nbgrader={"grade": false, "grade_id": "setup", "locked": true, "schema_version": 3, "solution": false, "task": false}
import matplotlib.pyplot as plt
import torch
from torch import nn
from torch.autograd import grad
from torch.nn.functional import mse_loss
from torch.utils.flop_counter import FlopCounterMode

from autograder import check, hint, peak_memory, predict, show

# %% [markdown]
# ### Case 10.1
#
# Each call starts from a different output.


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
# The three outputs are entries of one tensor, and come from the same nodes. The first row's walk spends them
# all.
#
# </details>

# %% [markdown]
# ### Case 10.2
#
# The flag is on for some of the calls.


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

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# This is what the flag is for. The same graph is walked again on purpose, no weight changes in between, and
# the last call frees it.
#
# </details>

# %% [markdown]
# Watch a small graph through both kinds of call.

# %%
pose = torch.randn(2, requires_grad=True)
position = pose.tanh()
grad(position[0], pose, retain_graph=True)
show(position)
grad(position[1], pose)
show(position)

# %% [markdown]
# ### Case 10.3
#
# Three tasks share one forward pass, and each takes its own step.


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

# %% nbgrader={"grade": true, "grade_id": "predict-tasks-stepped-between", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_10_3, guess_10_3)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# The flag keeps the saved tensors, and does not copy them. The first step changed the last layer's saved
# weight.
#
# </details>

# %% [markdown]
# ### Case 10.4
#
# No flag at all. Each call asks for the gradient of one head's weight.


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

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# `grad` runs, and frees, only the nodes on the way to what it was asked for. The trunk is never entered.
# `backward(inputs=...)` limits a walk in the same way, when those inputs are leaves.
#
# </details>

# %% [markdown]
# ## What it costs
#
# Here are three ways to get eight tasks' gradients separately, and one that gets only their sum.
# `torch.func.jacrev(f)` returns a function that computes the Jacobian of `f`, and `functional_call` runs a
# module with the weights that you pass.

# %%
torch.manual_seed(0)
hidden = [layer for _ in range(6) for layer in (nn.Linear(64, 64), nn.Tanh())]
model, x = nn.Sequential(*hidden, nn.Linear(64, 8)), torch.randn(1000, 64)
weights = dict(model.named_parameters())


def task_losses(weights):
    return torch.func.functional_call(model, weights, x).pow(2).mean(0)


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
# First confirm that they agree. Then count the arithmetic in their matrix products, and measure their peaks
# on the CPU.

# %%
torch.testing.assert_close(retained(), recomputed())
first_layer = torch.stack([gradients[0] for gradients in retained()])
torch.testing.assert_close(first_layer, jacrev()["0.weight"])
torch.testing.assert_close(first_layer.sum(0), summed()[0])


def cost(method):
    with FlopCounterMode(display=False) as counter:
        method()
    (peak,) = peak_memory((method() for _ in range(1)), device="cpu").peaks
    return counter.get_total_flops() / 1e6, peak / 1e6


_, axes = plt.subplots(figsize=(7, 3), layout="constrained")
for method, marker in zip((retained, recomputed, jacrev, summed), "os^D", strict=True):
    work, peak = cost(method)
    axes.plot(work, peak, marker, markersize=9, label=method.__name__)
    print(f"{method.__name__:12}{work:6.0f} million operations, peak {peak:4.1f} MB")
axes.set(xlabel="million operations", ylabel="peak MB of CPU tensors", xlim=0, ylim=0)
axes.legend()
plt.show()

# %% [markdown]
# - Retaining saves seven forward passes over recomputing. Here it does not even raise the peak, which comes
#   early in a walk, when a fresh graph is just as full. Its price is that the activations stay until the last
#   walk.
# - `jacrev` does the same arithmetic in one batched walk, with the highest peak.
# - If the sum is all that you need, one walk is far cheaper than any of them.
#
# ## Do without it
#
# The flag is correct in the next two loops. Rewrite them without it all the same, so that you have the
# choice. The grader allows what `torch.func` retains inside.
#
# Each step follows the weighted sum of the three tasks' gradients, and the model runs **once an epoch**.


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
# Now each task's gradient is scaled to length 1 before they are added, so that no task drowns the others. The
# model may run as often as you like.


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
# This loop is simply wrong. It should train on `mse_loss` alone, and return a list with the arm's 3 × 4
# Jacobian at `pose`, taken after each epoch's step. Do without `retain_graph` here too.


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
# **Retain a graph only if you can name the later call that walks it**, and no step comes between the two.
