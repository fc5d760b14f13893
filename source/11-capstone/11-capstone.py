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
# # 11. Capstone
#
# Three training scripts, each with several faults, and nobody to tell you which ones.
#
# **After this lesson you can:**
#
# - compare a training loop with a description of what it should do;
# - find several faults in one loop, including those that raise nothing;
# - choose the right tool to look for each: `explain`, `show` or `replay`.
#
# **You need** lessons 1 to 10. A capstone is a final project: it brings no new rule, and uses all the earlier
# ones.

# %% nbgrader={"grade": false, "grade_id": "setup", "locked": true, "schema_version": 3, "solution": false, "task": false}
import torch
from torch import nn
from torch.autograd import grad
from torch.nn.functional import cross_entropy, mse_loss

from autograder import check, explain, hint, predict, show

# %%
from autograder import ask, replay

# %% [markdown]
# ## The story
#
# You join a project whose author has left. You get three training scripts, and a note on what each one should
# do. Some of them raise errors. Others run, but nobody knows whether their results are right. Your job is to
# make each script do what its note says.
#
# ## Two cases first
#
# For each case, guess `"success"` or `"error at step N"`. N is the value of `step` when the case raises. An
# `ask` cell has a second question, with no points. Run it to see the question, then replace its `"?"` and run
# it again.
#
# ### Case 11.1
#
# The network `online` learns to copy the output of a second network, `target`. To save time, that output is
# computed again only in every third step.


# %% nbgrader={"grade": false, "grade_id": "case-refreshed-target", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_11_1():
    online, target, x = nn.Linear(4, 1), nn.Linear(4, 1), torch.randn(16, 4)
    optimizer = torch.optim.SGD(online.parameters(), lr=0.1)
    for step in range(6):
        if step % 3 == 0:
            wanted = target(x)
        optimizer.zero_grad()
        mse_loss(online(x), wanted).backward()
        optimizer.step()
        print(f"step {step} is done")


# %% nbgrader={"grade": false, "grade_id": "guess-refreshed-target", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_11_1 = "?"  # "success" or "error at step N"
### BEGIN SOLUTION
guess_11_1 = "error at step 1"
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "predict-refreshed-target", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_11_1, guess_11_1)

# %%
ask(case_11_1, "target-network-gradient", "?")

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# `wanted` is computed inside the loop, but not in every step. Steps 0, 1 and 2 would all use the graph that
# step 0 built. Step 0 frees it, so step 1 raises.
#
# Do not ask only whether a line is inside the loop. Ask how many backward calls use each graph that it
# builds. Here `target` should not learn, so it should run under `no_grad`.
#
# </details>

# %% [markdown]
# ### Case 11.2
#
# A **penalty** is an extra term in the loss. This one grows with the size of the weights. It is added only
# from step 2 on.


# %% nbgrader={"grade": false, "grade_id": "case-late-penalty", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_11_2():
    model, x = nn.Linear(4, 1), torch.randn(16, 4)
    penalty = model.weight.pow(2).sum()
    for step in range(6):
        loss = model(x).pow(2).mean()
        if step >= 2:
            loss = loss + penalty
        loss.backward()
        print(f"step {step} is done")


# %% nbgrader={"grade": false, "grade_id": "guess-late-penalty", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_11_2 = "?"  # "success" or "error at step N"
### BEGIN SOLUTION
guess_11_2 = "error at step 3"
### END SOLUTION

# %%
ask(case_11_2, "delayed-penalty-ending", "?")  # write your guess above first: an answer runs the case

# %% nbgrader={"grade": true, "grade_id": "predict-late-penalty", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_11_2, guess_11_2)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# A graph does not expire with time. The penalty's graph stays complete until a backward call goes through it.
# Step 2 is the first to do so, and frees it. Step 3 is the second.
#
# This loop has no optimizer. If one had changed the saved weight earlier, step 2 would have raised the
# in-place error.
#
# </details>

# %% [markdown]
# ## Your tools
#
# **`explain` says where to look.** It also finds faults that raise nothing. This small script runs to its
# end, but one of its parameters never learns.

# %%
model, scale = nn.Linear(4, 1), nn.Parameter(torch.ones(()))
optimizer = torch.optim.SGD([*model.parameters(), scale], lr=0.1)
with explain():
    for epoch in range(5):
        loss = (scale.item() * model(torch.randn(16, 4))).pow(2).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()

# %% [markdown]
# **`show` draws one moment.** Look for `scale` among the leaves of the loss. It is not there, because
# `.item()` turned it into a plain number.

# %%
show(loss, names={"model": model, "scale": scale})

# %% [markdown]
# **`replay` shows the order of events.** Copy the lines that you suspect into a small function, with tiny
# tensors. Here is case 11.2 in that form. Watch the penalty's node: the first backward call does not touch
# it, the second frees it, and the third fails there.


# %%
def late_penalty():
    w = torch.tensor(2.0, requires_grad=True)
    penalty = w.pow(2)
    w.exp().backward()
    (w.exp() + penalty).backward()
    (w.exp() + penalty).backward()


replay(late_penalty)

# %% [markdown]
# One fault can hide another. So make one change at a time, run the check, and start with the first line of
# its report that fails.
#
# ## Script 1: distillation
#
# In **distillation**, a small network, the student, learns to copy a larger one, the teacher.
#
# Both give a score to each class. These scores are called **logits**, and `softmax` turns them into
# probabilities. Dividing the logits by a **temperature** above 1 makes the probabilities more equal. The
# student's **confidence** is its highest probability.
#
# The note says:
#
# - The loss has two terms. `hard` is the cross-entropy between the student's logits and the labels. `soft` is
#   the cross-entropy between those logits, divided by `exp(log_temperature)`, and the teacher's
#   probabilities.
# - Take one step in each epoch. The student learns from both terms, and `log_temperature` learns too.
# - The teacher ends unchanged, still trainable, and with no `.grad`.
# - Return a list with the student's mean confidence on `held_out` after each step. The list holds no graph.


# %% nbgrader={"grade": false, "grade_id": "repair-capstone-distillation", "locked": false, "schema_version": 3, "solution": true, "task": false} tags=["new-setting"]
def train(student, teacher, log_temperature, optimizer, inputs, labels, held_out, epochs):
    soft_targets = teacher(inputs).softmax(1)
    temperature = log_temperature.exp()
    confidence = []
    for epoch in range(epochs):
        logits = student(inputs)
        hard = cross_entropy(logits, labels)
        soft = cross_entropy(logits.data / temperature, soft_targets)
        optimizer.zero_grad()
        (hard + soft).backward(retain_graph=True)
        optimizer.step()
        confidence.append(student(held_out).softmax(1).amax(1).mean())
    return confidence
### BEGIN SOLUTION
def train(student, teacher, log_temperature, optimizer, inputs, labels, held_out, epochs):
    with torch.no_grad():
        soft_targets = teacher(inputs).softmax(1)
    confidence = []
    for epoch in range(epochs):
        logits = student(inputs)
        hard = cross_entropy(logits, labels)
        soft = cross_entropy(logits / log_temperature.exp(), soft_targets)
        optimizer.zero_grad()
        (hard + soft).backward()
        optimizer.step()
        with torch.no_grad():
            confidence.append(student(held_out).softmax(1).amax(1).mean().item())
    return confidence
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "check-capstone-distillation", "locked": true, "points": 10, "schema_version": 3, "solution": false, "task": false}
check("capstone-distillation", train)
### BEGIN HIDDEN TESTS
check("capstone-distillation", train, seed=73, size=335, epochs=25, brief=True)
### END HIDDEN TESTS

# %%
hint("capstone-distillation")  # if you are stuck: each run gives one more

# %% [markdown]
# ## Script 2: a forecaster
#
# This recurrent network reads a signal in chunks, as in lesson 8, and predicts what comes next. To **clamp**
# a tensor is to limit it to a range: a number outside the range becomes the nearest limit.
#
# The note says:
#
# - Take one step for each chunk, on the gradient of that chunk's loss alone.
# - The state's value passes to the next chunk, and is not clamped there. Gradients stop at the start of the
#   chunk.
# - The head reads the chunk's last state, clamped between -0.5 and 0.5.
# - The loss is the head's error, plus 0.1 times `activity`.
# - `activity` is the sum of `state.pow(2).mean()` over the ticks of this chunk only.


# %% nbgrader={"grade": false, "grade_id": "repair-capstone-forecaster", "locked": false, "schema_version": 3, "solution": true, "task": false} tags=["new-setting"]
def train(cell, head, optimizer, chunks, state):
    activity = 0
    for xs, y in chunks:
        for x in xs:
            state = cell(x, state)
            activity = activity + state.pow(2).mean()
        forecast = head(state.clamp_(-0.5, 0.5))
        loss = mse_loss(forecast, y) + 0.1 * activity
        loss.backward()
        optimizer.step()
    optimizer.zero_grad()
### BEGIN SOLUTION
def train(cell, head, optimizer, chunks, state):
    for xs, y in chunks:
        state, activity = state.detach(), 0
        for x in xs:
            state = cell(x, state)
            activity = activity + state.pow(2).mean()
        forecast = head(state.clamp(-0.5, 0.5))
        loss = mse_loss(forecast, y) + 0.1 * activity
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "check-capstone-forecaster", "locked": true, "points": 10, "schema_version": 3, "solution": false, "task": false}
check("capstone-forecaster", train)
### BEGIN HIDDEN TESTS
check("capstone-forecaster", train, seed=25, size=343, epochs=23, brief=True)
### END HIDDEN TESTS

# %%
hint("capstone-forecaster")  # if you are stuck: each run gives one more

# %% [markdown]
# ## Script 3: a molecule
#
# As in lesson 5, a network predicts the energy of two atoms at a distance `r`. The data has both the true
# energy and the true force. `r` already requires grad.
#
# The note says:
#
# - The predicted energy is `exp(log_scale) * model(r)`. The predicted force is minus its derivative with
#   respect to `r`.
# - The loss is the energy's error, plus the force's error, plus 0.001 times `decay`.
# - `decay` is the sum of the squares of the model's parameters. It keeps them small.
# - Take one step in each epoch. The model and `log_scale` learn from every term that they appear in.


# %% nbgrader={"grade": false, "grade_id": "repair-capstone-molecule", "locked": false, "schema_version": 3, "solution": true, "task": false} tags=["new-setting"]
def train(model, log_scale, optimizer, r, energy, force, epochs):
    exponent = log_scale.clone()
    for epoch in range(epochs):
        predicted = exponent.exp() * model(r)
        (slope,) = grad(predicted.sum(), r, retain_graph=True)
        decay = torch.tensor([p.pow(2).sum() for p in model.parameters()]).sum()
        loss = mse_loss(predicted, energy) + mse_loss(-slope, force) + 1e-3 * decay
        optimizer.zero_grad()
        loss.backward(create_graph=True)
        optimizer.step()
        if epoch % 10 == 0:
            print(f"epoch {epoch}: loss {loss:.3f}")
### BEGIN SOLUTION
def train(model, log_scale, optimizer, r, energy, force, epochs):
    for epoch in range(epochs):
        predicted = log_scale.exp() * model(r)
        (slope,) = grad(predicted.sum(), r, create_graph=True)
        decay = sum(p.pow(2).sum() for p in model.parameters())
        loss = mse_loss(predicted, energy) + mse_loss(-slope, force) + 1e-3 * decay
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        if epoch % 10 == 0:
            print(f"epoch {epoch}: loss {loss:.3f}")
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "check-capstone-molecule", "locked": true, "points": 10, "schema_version": 3, "solution": false, "task": false}
check("capstone-molecule", train)
### BEGIN HIDDEN TESTS
check("capstone-molecule", train, seed=76, size=325, epochs=23, brief=True)
### END HIDDEN TESTS

# %%
hint("capstone-molecule")  # if you are stuck: each run gives one more

# %% [markdown]
# ## The rule to keep
#
# For every tensor that has a graph, ask three questions. **Which line built the graph? Which backward calls
# go through it? What still holds it?**
#
# To check a script of your own, run `autograder explain SCRIPT.py` in a terminal. For more practice, run
# `autograder drill`.
#
# You can now repair the common faults. Three more lessons go deeper:
#
# - In **lesson 12** you write a small autograd yourself, and see why it has to behave in this way.
# - In **lesson 13** you make a larger model fit in a fixed amount of memory, with the same gradients.
# - In **lesson 14** you meet faults in modern PyTorch code that raise no error, or a misleading one.
