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
# Three training scripts, each with several faults and no labels on them.
#
# You have inherited these from a project that is due on Friday. Each comes with a statement of what it should
# do. Mending one fault often uncovers the next, so check after every change.

# %% nbgrader={"grade": false, "grade_id": "setup", "locked": true, "schema_version": 3, "solution": false, "task": false}
import torch
from torch import nn
from torch.autograd import grad
from torch.nn.functional import cross_entropy, mse_loss

from autograder import check, explain, hint, predict, show

# %% [markdown]
# ## A warm-up
#
# Guess `"success"` or `"error at step N"`, where N is the value of `step` when the case raises.

# %% [markdown]
# ### Case 11.1
#
# A target network's output is refreshed at every third step.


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

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# `wanted` is computed inside the loop, but not on every pass. Where a line stands matters less than how many
# walks each of its graphs must serve.
#
# </details>

# %% [markdown]
# ### Case 11.2
#
# A penalty is switched on after two steps.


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

# %% nbgrader={"grade": true, "grade_id": "predict-late-penalty", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_11_2, guess_11_2)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# The penalty's graph waits unharmed until step 2 walks it. Step 3 is its second walk. Had an optimizer
# changed the saved weight meanwhile, step 2 would have raised the in-place error.
#
# </details>

# %% [markdown]
# ## Your tools
#
# `with explain():` finds faults that raise nothing, too. This small script runs to its end.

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
# `show` confirms it: `scale` is not in the graph.

# %%
show(loss, names={"model": model, "scale": scale})

# %% [markdown]
# ## Distillation
#
# - The loss is the student's cross-entropy on the labels, plus that of its logits divided by
#   `exp(log_temperature)` on the teacher's probabilities.
# - The student and `log_temperature` learn. The teacher ends unchanged, trainable, and with no `.grad`.
# - It returns the student's mean confidence on `held_out` after each step.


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
# ## A forecaster
#
# - One step a chunk. The state's value carries on, unclamped, and gradients stop at the chunk's start.
# - The head reads the chunk's last state, clamped to ±0.5.
# - The loss is the head's error, plus 0.1 times the sum of this chunk's states' mean squares.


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
# ## A molecule
#
# - The predicted energy is `exp(log_scale) * model(r)`, and the predicted force is minus its derivative with
#   respect to `r`.
# - The loss is the energy's error, plus the force's error, plus 0.001 times the sum of the squares of the
#   model's parameters.
# - The model and `log_scale` learn, from every term that they appear in.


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
# For every tensor that has a graph, ask: **who built it, who walks it, and who still holds it?**
#
# For your own scripts there is `autograder explain SCRIPT.py`, and for more practice, `autograder drill`.
