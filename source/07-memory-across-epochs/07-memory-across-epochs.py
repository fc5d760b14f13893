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
# # 7. Memory across epochs
#
# Measure and plot peak memory, see what really grows, and repair loops that leak with no error.
#
# A run dies in its fortieth epoch, out of memory. The asker of *Understanding create_graph=True and autograd
# free graph* blamed `retain_graph=True` for such growth. In this lesson you measure before you blame.

# %% nbgrader={"grade": false, "grade_id": "setup", "locked": true, "schema_version": 3, "solution": false, "task": false}
import matplotlib.pyplot as plt
import torch
from torch import nn
from torch.nn.functional import mse_loss
from torchviz import make_dot

from autograder import check, choose_device, hint, peak_memory, predict, show

# %% [markdown]
# ## A meter
#
# We write each loop as a generator that yields after every epoch. On a GPU, CUDA's allocator keeps a running
# peak. Resetting it sets it to the present use, not to zero, so we subtract a baseline.


# %%
def peaks_on_cuda(epochs):
    baseline = torch.cuda.memory_allocated()
    torch.cuda.reset_peak_memory_stats()
    peaks = []
    for _ in epochs:
        peaks.append(torch.cuda.max_memory_allocated() - baseline)
        torch.cuda.reset_peak_memory_stats()
    return peaks


# %% [markdown]
# A CPU has no such counter, so there `peak_memory` adds up tensor allocations from PyTorch's profiler. Test
# the meter on a known size: a million float32 numbers take 4 MB.

# %%
device = choose_device()  # CUDA if there is a GPU


def peaks(epochs):
    if device.type == "cuda":
        return peaks_on_cuda(epochs)
    return peak_memory(epochs, device).peaks


def million_each_epoch():
    kept = []
    for epoch in range(3):
        kept.append(torch.empty(1_000_000, device=device))
        yield


print(device, peaks(million_each_epoch()))

# %% [markdown]
# Now a network whose hidden layer gives 1 MB of activations, and a function that plots loops side by side.


# %%
def problem():
    model = nn.Sequential(nn.Linear(8, 250), nn.Tanh(), nn.Linear(250, 1)).to(device)
    x, y = torch.randn(1000, 8, device=device), torch.randn(1000, 1, device=device)
    model(x).sum().backward()  # unmeasured, since a GPU takes workspaces at first use
    return model, torch.optim.SGD(model.parameters(), lr=0.01), x, y


def plot(*loops):
    _, axes = plt.subplots(figsize=(7, 3), layout="constrained")
    for loop, marker in zip(loops, "osx^+", strict=False):
        megabytes = [peak / 1e6 for peak in peaks(loop(*problem()))]
        axes.plot(megabytes, marker=marker, fillstyle="none", label=loop.__name__)
        growth = megabytes[-1] - megabytes[-2]
        print(f"{loop.__name__:16} peak {megabytes[-1]:4.1f} MB, +{growth:.3f} MB an epoch")
    axes.set(xlabel="epoch", ylabel=f"peak MB on {device}", ylim=0)
    axes.legend()
    plt.show()


# %% [markdown]
# ## Four suspects
#
# Before you run this cell, decide which of the four will climb.


# %%
def plain(model, optimizer, x, y, kept=None, **flags):
    for epoch in range(10):
        loss = (model(x) - y).pow(2).mean()
        optimizer.zero_grad()
        loss.backward(**flags)
        optimizer.step()
        if kept is not None:
            kept.append(loss)
        yield


def retain_graph(*fixtures):
    return plain(*fixtures, retain_graph=True)


def keep_losses(*fixtures):
    return plain(*fixtures, kept=[])


def retain_and_keep(*fixtures):
    return plain(*fixtures, kept=[], retain_graph=True)


plot(plain, retain_graph, keep_losses, retain_and_keep)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# Only the last. Saved tensors stay when **both** of these hold: no backward call has freed them, and
# something can still reach their graph.
#
# - `retain_graph` alone: each graph goes when `loss` is rebound. The peak can be higher, but it is flat.
# - `keep_losses` alone: the list reaches every graph, but backward has emptied them. The bare nodes do pile
#   up in the host's memory, which this meter does not count, and they keep their leaves alive. Store
#   `loss.item()` all the same.
#
# </details>

# %% [markdown]
# Now measure a loop of your own. This one keeps each epoch's predictions. Run it, then change it until its
# line is as flat as you can make it, while it still keeps them.


# %%
def mine(model, optimizer, x, y):
    predictions = []
    for _ in plain(model, optimizer, x, y):
        predictions.append(model(x))
        yield


plot(plain, mine)

# %% [markdown]
# A graph that no backward call ever walks needs no flag to stay full. Here are a training loss and a
# validation loss at the end of an epoch.

# %%
model = nn.Sequential(nn.Linear(8, 250), nn.Tanh())
training = model(torch.randn(1000, 8)).mean()
training.backward()
validation = model(torch.randn(1000, 8)).mean()
show({"training": training, "validation": validation}, names=model)

# %% [markdown]
# ## Predict
#
# Guess `"success"` or `"error at step N"`, where N is the value of `step` when the case raises. `.held` lists
# the bytes of tensors alive after each epoch; decide what you expect of those, too.

# %% [markdown]
# ### Case 7.1
#
# Predictions again, this time in evaluation mode.


# %% nbgrader={"grade": false, "grade_id": "case-eval-outputs-kept", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_7_1():
    model = nn.Sequential(nn.Linear(8, 250), nn.Tanh(), nn.Linear(250, 1)).eval()
    x, outputs = torch.randn(1000, 8), []

    def epochs():
        for step in range(4):
            outputs.append(model(x))
            yield

    print("each output: 4000 bytes; held:", peak_memory(epochs(), device="cpu").held)


# %% nbgrader={"grade": false, "grade_id": "guess-eval-outputs-kept", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_7_1 = "?"  # "success" or "error at step N"
### BEGIN SOLUTION
guess_7_1 = "success"
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "predict-eval-outputs-kept", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_7_1, guess_7_1)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# `eval()` changes layers such as dropout, and does not stop recording. Each small output holds its graph,
# with a megabyte of activations that no backward call will free.
#
# </details>

# %% [markdown]
# ### Case 7.2
#
# A running total, for the progress bar.


# %% nbgrader={"grade": false, "grade_id": "case-running-total", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_7_2():
    model, total = nn.Linear(8, 1), 0
    for step in range(3):
        loss = model(torch.randn(16, 8)).pow(2).mean()
        loss.backward()
        total += loss
    print("total.grad_fn:", total.grad_fn.name())


# %% nbgrader={"grade": false, "grade_id": "guess-running-total", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_7_2 = "?"  # "success" or "error at step N"
### BEGIN SOLUTION
guess_7_2 = "success"
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "predict-running-total", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_7_2, guess_7_2)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# Nobody calls backward on `total`, so nothing raises. But the sum is recorded, and keeps the nodes of every
# epoch alive.
#
# </details>

# %% [markdown]
# ### Case 7.3
#
# The losses are converted for a plot.


# %% nbgrader={"grade": false, "grade_id": "case-losses-to-numpy", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_7_3():
    model, curve = nn.Linear(8, 1), []
    for step in range(3):
        loss = model(torch.randn(16, 8)).pow(2).mean()
        loss.backward()
        curve.append(loss.cpu().numpy())
    print(len(curve), "points")


# %% nbgrader={"grade": false, "grade_id": "guess-losses-to-numpy", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_7_3 = "?"  # "success" or "error at step N"
### BEGIN SOLUTION
guess_7_3 = "error at step 0"
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "predict-losses-to-numpy", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_7_3, guess_7_3)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# Neither `backward()` nor `.cpu()` takes a tensor out of its graph, and NumPy has no place for one. `.item()`
# gives a plain number, and `.detach()` a tensor with no history.
#
# </details>

# %% [markdown]
# ### Case 7.4
#
# Each epoch makes a new `x`, and drops the last one.


# %% nbgrader={"grade": false, "grade_id": "case-gradient-ring", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_7_4():
    def epochs():
        for step in range(4):
            x = torch.ones(1000, requires_grad=True)
            (x * x).sum().backward(create_graph=True)
            yield

    print("held:", peak_memory(epochs(), device="cpu").held)


# %% nbgrader={"grade": false, "grade_id": "guess-gradient-ring", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_7_4 = "?"  # "success" or "error at step N"
### BEGIN SOLUTION
guess_7_4 = "success"
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "predict-gradient-ring", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_7_4, guess_7_4)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# The old ones stay all the same. `x` holds `x.grad`, which now has a graph, and that graph holds `x`. This
# ring runs through PyTorch's C++ objects, and Python's garbage collector does not break it.
#
# </details>

# %% [markdown]
# Here is the graph of such a gradient. It leads back to the tensor that owns it.

# %%
x = torch.ones(3, requires_grad=True)
(x.grad,) = torch.autograd.grad((x * x).sum(), x, create_graph=True)
show(make_dot(x.grad, params={"x": x}))

# %% [markdown]
# ## Three leaks
#
# First, the thread's own: lesson 3's student, with the flag that silenced its error. The teacher must end
# unchanged, trainable, and with no `.grad`.


# %% nbgrader={"grade": false, "grade_id": "repair-teacher-leak", "locked": false, "schema_version": 3, "solution": true, "task": false}
def train(student, teacher, optimizer, inputs, labels, epochs):
    extra = teacher(inputs)
    for epoch in range(epochs):
        loss = (extra - labels - student(inputs)).pow(2).mean()
        optimizer.zero_grad()
        loss.backward(create_graph=True)
        optimizer.step()
### BEGIN SOLUTION
def train(student, teacher, optimizer, inputs, labels, epochs):
    with torch.no_grad():
        wanted = teacher(inputs) - labels
    for epoch in range(epochs):
        loss = (wanted - student(inputs)).pow(2).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "check-teacher-leak", "locked": true, "points": 4, "schema_version": 3, "solution": false, "task": false}
check("teacher-leak", train)
### BEGIN HIDDEN TESTS
check("teacher-leak", train, seed=40, size=335, epochs=25, brief=True)
### END HIDDEN TESTS

# %%
hint("teacher-leak")  # if you are stuck: each run gives one more

# %% [markdown]
# **A validation curve.** Return a list with the validation loss after each epoch's step, in flat memory.


# %% nbgrader={"grade": false, "grade_id": "repair-validation-curve", "locked": false, "schema_version": 3, "solution": true, "task": false} tags=["new-setting"]
def train(model, optimizer, inputs, targets, held_out, held_out_targets, epochs):
    curve = []
    for epoch in range(epochs):
        model.train()
        loss = mse_loss(model(inputs), targets)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        model.eval()
        curve.append(mse_loss(model(held_out), held_out_targets))
    return curve
### BEGIN SOLUTION
def train(model, optimizer, inputs, targets, held_out, held_out_targets, epochs):
    curve = []
    for epoch in range(epochs):
        model.train()
        loss = mse_loss(model(inputs), targets)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        model.eval()
        with torch.no_grad():
            curve.append(mse_loss(model(held_out), held_out_targets).item())
    return curve
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "check-validation-curve", "locked": true, "points": 6, "schema_version": 3, "solution": false, "task": false}
check("validation-curve", train)
### BEGIN HIDDEN TESTS
check("validation-curve", train, seed=66, size=311, epochs=24, brief=True)
### END HIDDEN TESTS

# %%
hint("validation-curve")  # if you are stuck: each run gives one more

# %% [markdown]
# **A gradient penalty.** This critic is penalised when its slope, halfway between a real and a fake sample,
# is not of length 1. Its gradients are right already. Keep them so, and stop the growth.


# %% nbgrader={"grade": false, "grade_id": "repair-gradient-penalty", "locked": false, "schema_version": 3, "solution": true, "task": false} tags=["new-setting"]
def train(critic, optimizer, batches):
    for real, fake in batches:
        blend = ((real + fake) / 2).requires_grad_()
        critic(blend).sum().backward(create_graph=True)
        penalty = (blend.grad.norm(dim=1) - 1).pow(2).mean()
        loss = critic(fake).mean() - critic(real).mean() + 10 * penalty
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
### BEGIN SOLUTION
def train(critic, optimizer, batches):
    for real, fake in batches:
        blend = ((real + fake) / 2).requires_grad_()
        (slope,) = torch.autograd.grad(critic(blend).sum(), blend, create_graph=True)
        penalty = (slope.norm(dim=1) - 1).pow(2).mean()
        loss = critic(fake).mean() - critic(real).mean() + 10 * penalty
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "check-gradient-penalty", "locked": true, "points": 10, "schema_version": 3, "solution": false, "task": false}
check("gradient-penalty", train)
### BEGIN HIDDEN TESTS
check("gradient-penalty", train, seed=61, size=301, epochs=23, brief=True)
### END HIDDEN TESTS

# %%
hint("gradient-penalty")  # if you are stuck: each run gives one more

# %% [markdown]
# ## The rule to keep
#
# **A graph lives for as long as anything can reach it.** Whatever outlives an epoch should be a number, or a
# tensor with no history.
