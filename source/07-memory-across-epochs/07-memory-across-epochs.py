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
# Measure memory in each epoch, see what really makes it grow, and repair loops that leak with no error.
#
# **After this lesson you can:**
#
# - measure and plot the peak memory of a training loop;
# - name the two conditions that keep saved tensors in memory;
# - keep losses and predictions for later, without keeping their graphs.
#
# **You need** lessons 1 to 5: saved tensors, `detach`, `no_grad`, `retain_graph` and `create_graph`.

# %% nbgrader={"grade": false, "grade_id": "setup", "locked": true, "schema_version": 3, "solution": false, "task": false}
import matplotlib.pyplot as plt
import torch
from torch import nn
from torch.nn.functional import mse_loss
from torchviz import make_dot

from autograder import check, choose_device, hint, peak_memory, predict, show

# %%
from autograder import ask, replay

# %% [markdown]
# ## The story
#
# A student starts a long training run in the evening. In the morning it has stopped, in epoch 40, with an
# *out of memory* error. The model and the data had the same size in every epoch. So each epoch must have left
# something behind. This is a **memory leak**.
#
# One friend says that `retain_graph=True` is the cause. Another says that it is the list of losses. The
# student decides to measure before changing anything.
#
# ## A meter
#
# We want the **peak** of each epoch: the most memory that tensors used at any moment in it. So the loop has
# to pause after each epoch, while we read the meter.
#
# A **generator function** can pause. It is a function with `yield` in it. Calling it runs nothing yet. A
# `for` loop over the result runs the function up to its next `yield`, again and again:


# %%
def two_epochs():
    for epoch in range(2):
        print("train epoch", epoch)
        yield


for _ in two_epochs():
    print("  read the meter")

# %% [markdown]
# On an NVIDIA GPU, which PyTorch calls `cuda`, PyTorch counts the peak for us. We reset the count after each
# epoch. A reset sets it to the memory in use now, and not to zero. So we subtract the `baseline`: what was in
# use before the loop.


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
# PyTorch has no such counter for the CPU. There we use this course's `peak_memory`, which adds up the memory
# that tensors take and give back.
#
# Always test a meter on a size that you know. A float32 number takes 4 bytes, so a million of them take 4 MB.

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
# Now we need a network to measure. The tensors that pass between its layers are its **activations**, and the
# graph saves many of them for backward. Here the hidden layer gives 1000 × 250 numbers, which is 1 MB.


# %%
def problem():
    model = nn.Sequential(nn.Linear(8, 250), nn.Tanh(), nn.Linear(250, 1)).to(device)
    x, y = torch.randn(1000, 8, device=device), torch.randn(1000, 1, device=device)
    model(x).sum().backward()  # a GPU takes extra memory at first use, so do that before measuring
    return model, torch.optim.SGD(model.parameters(), lr=0.01), x, y


# %% [markdown]
# `plot` measures several loops, and draws a line for each. You do not need to study it.

# %%
# Grey, with no background, is readable on a light page and on a dark one.
plt.rcParams.update({"axes.facecolor": "none", "legend.frameon": False})
for part in ("text.color", "axes.labelcolor", "axes.edgecolor", "xtick.color", "ytick.color"):
    plt.rcParams[part] = "grey"


def plot(*loops):
    _, axes = plt.subplots(figsize=(7, 3), layout="constrained", frameon=False)
    for loop, marker in zip(loops, "osx^+", strict=False):
        megabytes = [peak / 1e6 for peak in peaks(loop(*problem()))]
        axes.plot(megabytes, marker=marker, fillstyle="none", label=loop.__name__)
        growth = megabytes[-1] - megabytes[-2]
        print(f"{loop.__name__:16} peak {megabytes[-1]:4.1f} MB, +{growth:.3f} MB an epoch")
    axes.set(xlabel="epoch", ylabel=f"peak MB on {device}", ylim=0)
    axes.legend()
    plt.show()


# %% [markdown]
# ## Four loops
#
# `plain` is an ordinary training loop. The other three test the friends' ideas: one passes
# `retain_graph=True`, one keeps every loss in a list, and one does both.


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


def retain_graph(*setup):
    return plain(*setup, retain_graph=True)


def keep_losses(*setup):
    return plain(*setup, kept=[])


def retain_and_keep(*setup):
    return plain(*setup, kept=[], retain_graph=True)


# %% [markdown]
# In which of the four does the peak grow? Decide before you run the next cell.

# %%
plot(plain, retain_graph, keep_losses, retain_and_keep)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# Only in the last one. Each friend named half of the cause. Saved tensors stay in memory when **both** of
# these are true:
#
# 1. No backward call has freed them.
# 2. Something still holds their graph: a variable, a list or an attribute.
#
# With `retain_graph` alone, only `loss` holds the graph. When `loss` gets its next value, the old graph is
# deleted. The peak can be higher, but it does not grow.
#
# With `keep_losses` alone, the list holds every graph, but backward has freed their saved tensors. The empty
# nodes do stay. They use a little ordinary memory, which this meter does not count, and they keep their
# leaves alive. So it is still better to store `loss.item()`.
#
# </details>

# %% [markdown]
# ## What stays after an epoch?
#
# For each case, guess `"success"` or `"error at step N"`. N is the value of `step` when the case raises. An
# `ask` cell has a second question, with no points. Run it to see the question, then replace its `"?"` and run
# it again.
#
# Some cases print `.held`. It lists the bytes that tensors still use at the end of each epoch.
#
# ### Case 7.1
#
# The student collects predictions, and first calls `eval()` to put the model in evaluation mode. There is no
# flag, and no training.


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

# %%
ask(case_7_1, "evaluation-memory", "?")  # write your guess above first: an answer runs the case

# %% nbgrader={"grade": true, "grade_id": "predict-eval-outputs-kept", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_7_1, guess_7_1)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# `eval()` changes how a few layers behave, such as dropout, which sets random entries to zero during training.
# It does not stop autograd from recording.
#
# So both conditions are true. No backward call frees the saved tensors, and the list holds each graph. Every
# output of 4 kB keeps 1 MB of activations in memory.
#
# </details>

# %% [markdown]
# Compare two losses at the end of an epoch. Backward has freed the graph of the training loss. The
# **validation** loss is measured on other data, only to see how good the model is. No backward call ever
# frees its graph.

# %%
model = nn.Sequential(nn.Linear(8, 250), nn.Tanh())
training = model(torch.randn(1000, 8)).mean()
training.backward()
validation = model(torch.randn(1000, 8)).mean()
show({"training": training, "validation": validation}, names=model)

# %% [markdown]
# Now see it over time. In this replay, watch the line of saved bytes. It rises with each forward pass. It
# falls only at `kept.clear()`, when nothing holds the graphs any more.


# %%
def keep_then_clear():
    w = torch.ones(1000, requires_grad=True)
    kept = []
    for epoch in range(3):
        kept.append(w.tanh().mean())
    kept.clear()


replay(keep_then_clear)

# %% [markdown]
# Your turn. The loop `mine` keeps the predictions of every epoch. Run it. Then change it so that it still
# keeps them, but its line is as flat as possible. It should grow by only 0.004 MB an epoch, the size of the
# predictions.


# %%
def mine(model, optimizer, x, y):
    predictions = []
    for _ in plain(model, optimizer, x, y):
        predictions.append(model(x))
        yield


plot(plain, mine)

# %% [markdown]
# ### Case 7.2
#
# The student adds up the losses, to show their total in a progress bar.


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

# %%
ask(case_7_2, "loss-total-holds", "?")  # write your guess above first: an answer runs the case

# %% nbgrader={"grade": true, "grade_id": "predict-running-total", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_7_2, guess_7_2)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# Nobody calls backward on `total`, so nothing raises. But `total += loss` is a tensor operation, and autograd
# records it. So `total` holds the nodes of every step.
#
# Backward has freed their saved tensors, so this leak is slow. It still grows for as long as the loop runs.
# Write `total += loss.item()`.
#
# </details>

# %% [markdown]
# ### Case 7.3
#
# The student converts each loss to a NumPy array, for a plot.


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
# After `backward()`, the loss still requires grad, and `.cpu()` does not change that. Autograd cannot record
# what NumPy does, so `.numpy()` refuses such a tensor.
#
# Leave the graph first. `.item()` gives a Python number, and `.detach()` gives a tensor with no graph.
#
# </details>

# %% [markdown]
# ### Case 7.4
#
# Each epoch makes a new `x`, which replaces the old one. There is no list.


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

# %%
ask(case_7_4, "new-leaf-memory", "?")  # write your guess above first: an answer runs the case

# %% nbgrader={"grade": true, "grade_id": "predict-gradient-ring", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_7_4, guess_7_4)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# Every old `x` stays in memory. `x` holds `x.grad`. Because of `create_graph=True`, `x.grad` has a graph. And
# that graph holds `x`.
#
# Objects that hold each other in a circle form a **reference cycle**. Python can usually find such cycles and
# delete them. This one goes through PyTorch's C++ objects, and Python does not delete it.
#
# Setting `x.grad = None` breaks the cycle. `torch.autograd.grad` never makes it, because it returns the
# gradient and does not store it in `x`.
#
# </details>

# %% [markdown]
# Here we store the result of `grad` in `x.grad` ourselves, as `backward` would. That makes the same cycle.
# Follow the graph from `x.grad`, in green, back to its leaf.

# %%
x = torch.ones(3, requires_grad=True)
(x.grad,) = torch.autograd.grad((x * x).sum(), x, create_graph=True)
show(make_dot(x.grad, params={"x": x}))

# %% [markdown]
# ## A small tensor can hold a large block
#
# A tensor's numbers are in a block of memory, called its **storage**. Several tensors can share one storage,
# and it stays in memory while any of them exists.
#
# `detach()` removes the graph, but it shares the storage. So does a slice. `clone()` copies only the numbers
# that you see into a new storage.

# %%
output = model(torch.randn(1000, 8))
row = output.detach()[0]
print("one row holds ", row.untyped_storage().nbytes(), "bytes")
print("its copy holds", row.clone().untyped_storage().nbytes(), "bytes")

# %% [markdown]
# Even a single number can do this. On the CPU in PyTorch 2.9 and 2.13, the result of `mse_loss` uses a
# storage with room for every squared error. For 1000 × 250 outputs, each `loss.detach()` that you keep holds
# 1 MB. In PyTorch 2.16 it holds 4 bytes. `loss.item()` and `loss.detach().clone()` are safe in all three.
#
# ## Three leaks
#
# **A teacher and a student.** This is the loop from lesson 3. Someone added `create_graph=True` to stop its
# error, and now memory grows.
#
# Train the student on the same loss, with one step in each epoch, and stop the growth. The teacher must end
# unchanged, still trainable, and with no `.grad`.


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
# **A validation curve.** `held_out` is data that the model does not train on. Return a list with the loss on
# that data after each epoch's step. Keep the training as it is. Memory must not grow, and the list must hold
# no graph.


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
# **A gradient penalty.** A **critic** is a network that gives each sample a score. This one learns to score
# real samples high, and fake samples low.
#
# Its score should also change smoothly. So the loop takes `blend`, the point halfway between a real and a
# fake sample. There it computes the **slope**: the gradient of the score with respect to `blend`. The
# **penalty** is an extra term in the loss, which grows when the length of the slope is not 1.
#
# The critic's gradients are already right, and the penalty must still train it. Keep them the same, and stop
# the growth.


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
# **A graph lives for as long as anything holds it.** To keep a result after its epoch, keep a number,
# `.item()`, or a copy with no graph, `.detach().clone()`.
