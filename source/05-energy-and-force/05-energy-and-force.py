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
# # 5. Energy and force
#
# A loss with a derivative in it: what `create_graph` is for, and which graphs it does not save you from.
#
# In the thread *PyTorch 用于回归的 Autograd* (autograd for regression), a network learns the energy $E = 1/r$ of
# two particles at distance $r$. Its slope should match the force $F = -dE/dr$ as well. The asker made a tiny
# edit to the inputs, and could not explain the result.
#
# Guess `"success"` or `"error at step N"`, where N is the value of `step` when the case raises, or 0 if it
# has no `step`.

# %% nbgrader={"grade": false, "grade_id": "setup", "locked": true, "schema_version": 3, "solution": false, "task": false}
import torch
from torch import nn
from torch.autograd import grad
from torch.nn.functional import mse_loss
from torchviz import make_dot

from autograder import check, hint, predict, show

# %% [markdown]
# ## A derivative that can be trained
#
# `grad(y, x)` returns a tuple that holds dy/dx, normally as plain numbers. With `create_graph=True` the
# derivative gets a graph of its own. That graph leans on the first one, so the flag keeps the first one too.

# %%
w = torch.tensor(2.0, requires_grad=True)
r = torch.tensor(3.0, requires_grad=True)

(slope,) = grad(w * r**2, r)
print("plain:       ", slope.item(), "requires grad:", slope.requires_grad)

(slope,) = grad(w * r**2, r, create_graph=True)
print("create_graph:", slope.item(), "requires grad:", slope.requires_grad)
show(make_dot(slope, params={"w": w, "r": r}))

# %% [markdown]
# Now the thread's network and data, and its loop as `fit`. Each row's energy depends on that row's `r` alone,
# so the gradient of their sum holds every row's slope.


# %% nbgrader={"grade": false, "grade_id": "setup-problem", "locked": true, "schema_version": 3, "solution": false, "task": false}
def problem():
    hidden = [nn.Linear(32, 32), nn.Tanh(), nn.Linear(32, 32), nn.Tanh()]
    model = nn.Sequential(nn.Linear(1, 32), *hidden, nn.Linear(32, 1))
    r = torch.linspace(0.95, 3, 50, requires_grad=True).view(-1, 1)
    E = 1 / r
    F = -grad(E.sum(), r)[0]
    return model, r, E, F


def fit(model, inputs, r, E, F, **backward_flags):
    optimizer = torch.optim.Adam(model.parameters())
    for step in range(3):
        E_pred = model(inputs)
        F_pred = -grad(E_pred.sum(), r, create_graph=True, retain_graph=True)[0]
        loss = mse_loss(E_pred, E) + mse_loss(F_pred, F)
        optimizer.zero_grad()
        loss.backward(**backward_flags)
        optimizer.step()
        print(f"step {step}: loss {loss:.4f}")


# %% [markdown]
# ### Case 5.1
#
# The question as first written. `E.data` is `E` without its history, much like `E.detach()`.


# %% nbgrader={"grade": false, "grade_id": "case-force-inputs-alias", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_5_1():
    model, r, E, F = problem()
    inputs = r
    fit(model, inputs, r, E.data, F.data)


# %% nbgrader={"grade": false, "grade_id": "guess-force-inputs-alias", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_5_1 = "?"  # "success" or "error at step N"
### BEGIN SOLUTION
guess_5_1 = "success"
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "predict-force-inputs-alias", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_5_1, guess_5_1)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# `inputs` is `r` itself. Because of `.view`, `r` is no leaf, so one node *is* shared by all the epochs, but a
# view's node saves nothing.
#
# The `retain_graph=True` inside `fit` adds nothing: `create_graph=True` implies it.
#
# </details>

# %% [markdown]
# ### Case 5.2
#
# The asker's edit.


# %% nbgrader={"grade": false, "grade_id": "case-force-inputs-scaled", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_5_2():
    model, r, E, F = problem()
    inputs = 1 * r
    fit(model, inputs, r, E.data, F.data)


# %% nbgrader={"grade": false, "grade_id": "guess-force-inputs-scaled", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_5_2 = "?"  # "success" or "error at step N"
### BEGIN SOLUTION
guess_5_2 = "error at step 1"
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "predict-force-inputs-scaled", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_5_2, guess_5_2)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# `1 * r` is one more node that is built before the loop, and it saves its 1. The inner `grad` keeps the
# graph, but `loss.backward()` then walks all the way down to `r`, and frees it. In step 1 it is the inner
# `grad` that finds the node spent.
#
# </details>

# %% [markdown]
# ### Case 5.3
#
# The first answer's theory: `inputs = r` is a shallow copy, `1 * r` is a deep copy, and that makes the
# difference. Here is another deep copy.


# %% nbgrader={"grade": false, "grade_id": "case-force-inputs-cloned", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_5_3():
    model, r, E, F = problem()
    inputs = r.clone()
    fit(model, inputs, r, E.data, F.data)


# %% nbgrader={"grade": false, "grade_id": "guess-force-inputs-cloned", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_5_3 = "?"  # "success" or "error at step N"
### BEGIN SOLUTION
guess_5_3 = "success"
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "predict-force-inputs-cloned", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_5_3, guess_5_3)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# So the theory is wrong. `clone` copies the data as `1 * r` does, but its node saves nothing. What counts is
# what the shared node saved.
#
# </details>

# %% [markdown]
# Here are both copies, after one backward call.

# %%
r = torch.linspace(0.95, 3, 50, requires_grad=True)
scaled, cloned = 1 * r, r.clone()
(scaled + cloned).sum().backward()
show({"1 * r": scaled, "r.clone()": cloned})

# %% [markdown]
# ### Case 5.4
#
# That answer's demonstration, and one more of its claims: that `requires_grad=True` lets the gradient change
# `r`.


# %% nbgrader={"grade": false, "grade_id": "case-alias-or-copy", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_5_4():
    r = torch.linspace(0.95, 3, 50).view(-1, 1)
    alias, copy = r, 1 * r
    r[0] = 100
    print(f"alias: {alias[0, 0]:.2f}, copy: {copy[0, 0]:.2f}")

    r = torch.tensor(0.95, requires_grad=True)
    (1 / r).backward()
    print(f"r after backward: {r:.2f}")


# %% nbgrader={"grade": false, "grade_id": "guess-alias-or-copy", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_5_4 = "?"  # "success" or "error at step N"
### BEGIN SOLUTION
guess_5_4 = "success"
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "predict-alias-or-copy", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_5_4, guess_5_4)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# The demonstration is true, and has nothing to do with the error. The other claim is false: backward writes
# to `r.grad`, and never to `r`.
#
# </details>

# %% [markdown]
# ### Case 5.5
#
# Case 5.1 without `.data`.


# %% nbgrader={"grade": false, "grade_id": "case-force-target-attached", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_5_5():
    model, r, E, F = problem()
    inputs = r
    fit(model, inputs, r, E, F)


# %% nbgrader={"grade": false, "grade_id": "guess-force-target-attached", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_5_5 = "?"  # "success" or "error at step N"
### BEGIN SOLUTION
guess_5_5 = "error at step 0"
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "predict-force-target-attached", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_5_5, guess_5_5)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# `E` has a graph, and `problem` has already walked it to get the true force. The very first `loss.backward()`
# is that graph's second walk.
#
# </details>

# %% [markdown]
# ## Two repairs
#
# Fit both energy and force: the loss is `mse(model(r), energy) + mse(-d model(r)/dr, force)`. The grader
# accepts `create_graph=True` on a call whose result is differentiated again.


# %% nbgrader={"grade": false, "grade_id": "repair-energy-and-force", "locked": false, "schema_version": 3, "solution": true, "task": false}
def train(model, optimizer, r, energy, force, epochs):
    inputs = 1 * r
    for epoch in range(epochs):
        predicted = model(inputs)
        (slope,) = grad(predicted.sum(), r, create_graph=True)
        loss = mse_loss(predicted, energy) + mse_loss(-slope, force)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
### BEGIN SOLUTION
def train(model, optimizer, r, energy, force, epochs):
    for epoch in range(epochs):
        inputs = 1 * r
        predicted = model(inputs)
        (slope,) = grad(predicted.sum(), r, create_graph=True)
        loss = mse_loss(predicted, energy) + mse_loss(-slope, force)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "check-energy-and-force", "locked": true, "points": 4, "schema_version": 3, "solution": false, "task": false}
check("energy-and-force", train)
### BEGIN HIDDEN TESTS
check("energy-and-force", train, seed=68, size=321, epochs=25, brief=True)
### END HIDDEN TESTS

# %%
hint("energy-and-force")  # if you are stuck: each run gives one more

# %% [markdown]
# The same loss, but this loop works out its own targets.


# %% nbgrader={"grade": false, "grade_id": "repair-force-targets", "locked": false, "schema_version": 3, "solution": true, "task": false}
def train(model, optimizer, r, epochs):
    energy = 1 / r
    force = -grad(energy.sum(), r)[0]
    for epoch in range(epochs):
        predicted = model(r)
        (slope,) = grad(predicted.sum(), r, create_graph=True)
        loss = mse_loss(predicted, energy) + mse_loss(-slope, force)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
### BEGIN SOLUTION
def train(model, optimizer, r, epochs):
    energy = 1 / r
    force = -grad(energy.sum(), r)[0]
    energy = energy.detach()
    for epoch in range(epochs):
        predicted = model(r)
        (slope,) = grad(predicted.sum(), r, create_graph=True)
        loss = mse_loss(predicted, energy) + mse_loss(-slope, force)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "check-force-targets", "locked": true, "points": 3, "schema_version": 3, "solution": false, "task": false}
check("force-targets", train)
### BEGIN HIDDEN TESTS
check("force-targets", train, seed=95, size=301, epochs=25, brief=True)
### END HIDDEN TESTS

# %%
hint("force-targets")  # if you are stuck: each run gives one more

# %% [markdown]
# ## What the answers propose

# %% [markdown]
# ### Case 5.6
#
# The first answer's first proposal: `r` does not require grad.


# %% nbgrader={"grade": false, "grade_id": "case-energy-only-plain-input", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_5_6():
    model, _, _, _ = problem()
    optimizer = torch.optim.Adam(model.parameters())
    r = torch.linspace(0.95, 3, 50).view(-1, 1)
    E, inputs = 1 / r, 1 * r
    for step in range(3):
        loss = mse_loss(model(inputs), E)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        print(f"step {step}: loss {loss:.4f}")


# %% nbgrader={"grade": false, "grade_id": "guess-energy-only-plain-input", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_5_6 = "?"  # "success" or "error at step N"
### BEGIN SOLUTION
guess_5_6 = "success"
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "predict-energy-only-plain-input", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_5_6, guess_5_6)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# `inputs` has no graph, so nothing is shared. But compare this loss with the one in `fit`: the force term has
# gone, and it was the point of the question.
#
# </details>

# %% [markdown]
# ### Case 5.7
#
# The same proposal, in the asker's own loop.


# %% nbgrader={"grade": false, "grade_id": "case-force-plain-input", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_5_7():
    model, _, E, F = problem()
    r = torch.linspace(0.95, 3, 50).view(-1, 1)
    fit(model, 1 * r, r, E.data, F.data)


# %% nbgrader={"grade": false, "grade_id": "guess-force-plain-input", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_5_7 = "?"  # "success" or "error at step N"
### BEGIN SOLUTION
guess_5_7 = "error at step 0"
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "predict-force-plain-input", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_5_7, guess_5_7)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# There is no derivative with respect to a tensor that does not require grad. The proposal ran only because it
# dropped the force.
#
# </details>

# %% [markdown]
# ### Case 5.8
#
# That answer's second proposal.


# %% nbgrader={"grade": false, "grade_id": "case-energy-only-no-grad", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_5_8():
    model, r, _, _ = problem()
    optimizer = torch.optim.Adam(model.parameters())
    with torch.no_grad():
        E, inputs = 1 / r, 1 * r
    for step in range(3):
        loss = mse_loss(model(inputs), E)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        print(f"step {step}: loss {loss:.4f}")


# %% nbgrader={"grade": false, "grade_id": "guess-energy-only-no-grad", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_5_8 = "?"  # "success" or "error at step N"
### BEGIN SOLUTION
guess_5_8 = "success"
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "predict-energy-only-no-grad", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_5_8, guess_5_8)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# Again it runs only without the force term. `no_grad` cuts the path from `r` to the model, so with that term
# the inner `grad` raises at step 0.
#
# </details>

# %% [markdown]
# ### Case 5.9
#
# The second answer's proposal.


# %% nbgrader={"grade": false, "grade_id": "case-force-retain-graph", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_5_9():
    model, r, E, F = problem()
    inputs = 1 * r
    fit(model, inputs, r, E.data, F.data, retain_graph=True)


# %% nbgrader={"grade": false, "grade_id": "guess-force-retain-graph", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_5_9 = "?"  # "success" or "error at step N"
### BEGIN SOLUTION
guess_5_9 = "success"
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "predict-force-retain-graph", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_5_9, guess_5_9)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# The losses are those of case 5.1, and the gradients are right, because no weight went into the shared node.
# But the whole of each epoch's graph is kept, to protect one saved 1.
#
# </details>

# %% [markdown]
# ### Case 5.10
#
# No answer in the thread proposes this.


# %% nbgrader={"grade": false, "grade_id": "case-force-recomputed", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_5_10():
    model, r, E, F = problem()
    optimizer = torch.optim.Adam(model.parameters())
    for step in range(3):
        E_pred = model(1 * r)
        F_pred = -grad(E_pred.sum(), r, create_graph=True)[0]
        loss = mse_loss(E_pred, E.data) + mse_loss(F_pred, F.data)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        print(f"step {step}: loss {loss:.4f}")


# %% nbgrader={"grade": false, "grade_id": "guess-force-recomputed", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_5_10 = "?"  # "success" or "error at step N"
### BEGIN SOLUTION
guess_5_10 = "success"
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "predict-force-recomputed", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_5_10, guess_5_10)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# Each epoch makes its own `1 * r`. The inner call builds on the graph and the outer call frees all of it,
# which is how `create_graph=True` is meant to be used.
#
# </details>

# %% [markdown]
# ### Case 5.11
#
# Is the flag needed at all? Three runs from the same start, with the force term weighted by 1 or by 0. Also
# decide which of them will learn the force.


# %% nbgrader={"grade": false, "grade_id": "case-force-without-create-graph", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_5_11():
    for create_graph, weight in [(True, 1), (False, 1), (True, 0)]:
        torch.manual_seed(0)
        model, r, E, F = problem()
        optimizer = torch.optim.Adam(model.parameters())
        for step in range(300):
            E_pred = model(r)
            F_pred = -grad(E_pred.sum(), r, retain_graph=True, create_graph=create_graph)[0]
            force_error = mse_loss(F_pred, F.data)
            optimizer.zero_grad()
            (mse_loss(E_pred, E.data) + weight * force_error).backward()
            optimizer.step()
        print(f"{create_graph=}, {weight=}: force error {force_error:.1e}")


# %% nbgrader={"grade": false, "grade_id": "guess-force-without-create-graph", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_5_11 = "?"  # "success" or "error at step N"
### BEGIN SOLUTION
guess_5_11 = "success"
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "predict-force-without-create-graph", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_5_11, guess_5_11)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# Without `create_graph`, the predicted force is a constant. It adds to the loss's value and nothing to its
# gradient, so the result is that of having no force term.
#
# It is `retain_graph=True` that makes this silent. With neither flag, the inner `grad` frees the model's
# graph, and `backward()` raises at step 0.
#
# </details>

# %% [markdown]
# ## On your own: a damped spring
#
# The network gives a spring's position $u$ from the scaled time `t / duration`. It should match the
# observations, and obey $u'' + 0.5u' + 4u = 0$, with derivatives taken with respect to `t`. The loss's
# formula is right as it stands.


# %% nbgrader={"grade": false, "grade_id": "repair-damped-spring", "locked": false, "schema_version": 3, "solution": true, "task": false} tags=["new-setting"]
def train(model, optimizer, t, duration, observed, epochs):
    scaled = t / duration
    for epoch in range(epochs):
        position = model(scaled)
        (velocity,) = grad(position.sum(), t, create_graph=True)
        (acceleration,) = grad(velocity.sum(), t, retain_graph=True)
        residual = acceleration + 0.5 * velocity + 4 * position
        loss = mse_loss(position, observed) + residual.pow(2).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
### BEGIN SOLUTION
def train(model, optimizer, t, duration, observed, epochs):
    for epoch in range(epochs):
        position = model(t / duration)
        (velocity,) = grad(position.sum(), t, create_graph=True)
        (acceleration,) = grad(velocity.sum(), t, create_graph=True)
        residual = acceleration + 0.5 * velocity + 4 * position
        loss = mse_loss(position, observed) + residual.pow(2).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "check-damped-spring", "locked": true, "points": 20, "schema_version": 3, "solution": false, "task": false}
check("damped-spring", train)
### BEGIN HIDDEN TESTS
check("damped-spring", train, seed=84, size=325, epochs=26, brief=True)
### END HIDDEN TESTS

# %%
hint("damped-spring")  # if you are stuck: each run gives one more

# %% [markdown]
# ## The rule to keep
#
# **Use `create_graph=True` when the loss must train through a derivative.** Build all that lies between the
# input and the loss inside the loop.
