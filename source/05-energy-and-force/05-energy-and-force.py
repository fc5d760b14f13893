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
# A loss with a derivative in it: what `create_graph` is for, and which errors it does not prevent.
#
# **After this lesson you can** train a model on its own derivative, say how `create_graph` differs from
# `retain_graph`, and find a node that all epochs share.
#
# **You need** lessons 1 to 3: which operations save a tensor, `torch.autograd.grad`, `detach` and `no_grad`.
# You need no physics.

# %% nbgrader={"grade": false, "grade_id": "setup", "locked": true, "schema_version": 3, "solution": false, "task": false}
import torch
from torch import nn
from torch.autograd import grad
from torch.nn.functional import mse_loss
from torchviz import make_dot

from autograder import check, hint, predict, show

# %%
from autograder import ask, replay

# %% [markdown]
# ## A derivative that can be trained
#
# Two particles at a distance $r$ have the energy $E = 1/r$. The force between them is $F = -dE/dr$: the slope
# of the energy, with the opposite sign. A programmer trains a network to predict the energy from $r$. The
# network's slope should also give the right force. So the loss contains a derivative, and training needs the
# gradient of that derivative.
#
# `grad(y, x)` returns a tuple that holds $dy/dx$. Normally this is a tensor with no graph, so a loss treats
# it as a constant. With `create_graph=True`, autograd records the walk itself, and the derivative gets a
# graph.
#
# Here $y = wr^2$, so the slope is $dy/dr = 2wr$.

# %%
w = torch.tensor(2.0, requires_grad=True)
r = torch.tensor(3.0, requires_grad=True)

(slope,) = grad(w * r**2, r)
print("plain:       ", slope.item(), "requires grad:", slope.requires_grad)

(slope,) = grad(w * r**2, r, create_graph=True)
print("create_graph:", slope.item(), "requires grad:", slope.requires_grad)
show(make_dot(slope, params={"w": w, "r": r}))

# %% [markdown]
# The new graph can lead into the old one, so the old one must stay usable. For that reason,
# `create_graph=True` also turns on `retain_graph=True`.
#
# In this replay, watch the line with `grad`: its walk frees nothing, and it adds nodes. Then
# `slope.backward()` walks the new nodes, and gives `w` the derivative of $2wr$, which is $2r = 6$.


# %%
def train_a_slope():
    w = torch.tensor(2.0, requires_grad=True)
    r = torch.tensor(3.0, requires_grad=True)
    energy = w * r**2
    (slope,) = grad(energy, r, create_graph=True)
    slope.backward()


replay(train_a_slope)

# %% [markdown]
# ## The programmer's loop
#
# `problem()` returns the network, 50 distances `r`, and the true energy `E` and force `F` for each.
# `.view(-1, 1)` arranges the distances as a column, without copying them. `fit` is the training loop. Each of
# its epochs has two walks: `grad` for the predicted force, and `backward()` for the loss.
#
# `grad` starts from a single number, so the code sums the energies. Each energy depends only on its own
# distance, so the gradient of the sum holds the slope at every distance.
#
# Guess `"success"` or `"error at step N"`. N is the value of `step` when the case raises an error, also
# inside `fit`. It is 0 if there is no `step`.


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
# The first version. `E.data` is `E` without its graph, much like `E.detach()`.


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
# `inputs` is only another name for `r`. And `r` is not a leaf, because `.view` made it. So all epochs do
# share one node. But the node of a view saves nothing, so it can be walked many times.
#
# The `retain_graph=True` inside `fit` is not needed: `create_graph=True` already turns it on.
#
# </details>

# %% [markdown]
# ### Case 5.2
#
# The programmer makes a very small edit, which changes no value.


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

# %%
ask(case_5_2, "two-walks-an-epoch", "?")  # write your guess above first: an answer runs the case

# %% nbgrader={"grade": true, "grade_id": "predict-force-inputs-scaled", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_5_2, guess_5_2)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# `1 * r` makes one more node before the loop, and this node saves its 1.
#
# In step 0, `grad` walks the node and keeps the 1. Then `loss.backward()` walks it too, because `r` requires
# grad, and frees the 1. In step 1, `grad` comes first, and finds the node spent. Its flags cannot bring back
# what is already freed.
#
# </details>

# %% [markdown]
# ### Case 5.3
#
# The programmer cannot explain this error, asks for help, and gets a theory: `inputs = r` shares the memory
# of `r`, but `1 * r` makes a copy, and the copy is the cause. We can test the theory with another way to
# copy.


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
# The theory is wrong. `clone` makes a copy, as `1 * r` does, but its node saves nothing. What matters is
# whether the shared node saved a tensor.
#
# </details>

# %% [markdown]
# Here are both copies, after one backward call. Only one of the two nodes is spent.

# %%
r = torch.linspace(0.95, 3, 50, requires_grad=True)
scaled, cloned = 1 * r, r.clone()
(scaled + cloned).sum().backward()
show({"1 * r": scaled, "r.clone()": cloned})

# %% [markdown]
# ### Case 5.4
#
# The theory came with a demonstration, which is the first half of this case. An **alias** is a second name
# for the same tensor. The second half tests one more claim: that with `requires_grad=True`, the gradient
# changes the value of `r`.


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
# The demonstration is right: the alias changes with `r`, and the copy does not. But that does not explain the
# error.
#
# The other claim is false. `backward()` writes to `r.grad`, and does not change `r`.
#
# </details>

# %% [markdown]
# ### Case 5.5
#
# This is case 5.1 without `.data`. Look at how `problem` computes `E` and `F`.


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
# `E` has a graph, and `problem` has already walked that graph to get the true force. Without `.data`, the
# loss leads into it. So the very first `loss.backward()` is the second walk of that graph.
#
# </details>

# %% [markdown]
# ## Two repairs
#
# Train the model on both energy and force. The loss is the mean squared error of the predicted energy, plus
# that of the predicted force. Its formula is right, and both terms must train the model.
#
# In this lesson, the check accepts `create_graph=True` on a call whose result is differentiated again.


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
hint("energy-and-force")  # if you need help: each run gives one more hint

# %% [markdown]
# The next loop has the same loss. But it computes the **targets** itself: the true energy and force, which
# the predictions are compared with. The targets should be constants.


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
hint("force-targets")  # if you need help: each run gives one more hint

# %% [markdown]
# ## Test the advice
#
# The programmer got three suggestions for the loop with `1 * r`. For each one, ask two things. Does it run?
# And does it still train the force?

# %% [markdown]
# ### Case 5.6
#
# The first suggestion: make `r` without `requires_grad`. It came with this loop.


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
# `inputs` has no graph, so the epochs share no node. But compare this loss with the one in `fit`. The force
# term is missing, and the programmer wanted to learn the force.
#
# </details>

# %% [markdown]
# ### Case 5.7
#
# The same suggestion, in the programmer's own loop.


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

# %%
ask(case_5_7, "force-of-plain-input", "?")  # write your guess above first: an answer runs the case

# %% nbgrader={"grade": true, "grade_id": "predict-force-plain-input", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_5_7, guess_5_7)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# `grad` cannot differentiate with respect to a tensor that does not require grad, because no path to it was
# recorded. The first suggestion ran only because its loop had no force term.
#
# </details>

# %% [markdown]
# ### Case 5.8
#
# The second suggestion: compute the inputs under `no_grad`. It came with this loop.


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
# Again, it runs only because the force term is missing. Under `no_grad`, the path from `r` to `inputs` is not
# recorded. With the force term, `grad` finds no path to `r`, and raises an error at step 0.
#
# </details>

# %% [markdown]
# ### Case 5.9
#
# The third suggestion: pass `retain_graph=True` to `loss.backward()`.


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

# %%
ask(case_5_9, "inputs-under-retain-graph", "?")

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# The losses are the same as in case 5.1, and the gradients are right. No weight went into `1 * r`, so that
# result cannot become stale.
#
# Memory does not grow, because each epoch's graph is deleted when the next epoch replaces its variables. But
# until then, all of its saved tensors stay, which raises the peak. Only one of them was needed again: the 1.
#
# </details>

# %% [markdown]
# ### Case 5.10
#
# Nobody suggested this version.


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
# Each epoch makes its own `1 * r`. `grad` keeps the graph and adds to it, and then `loss.backward()` frees
# the saved tensors. This is the normal way to use `create_graph=True`.
#
# </details>

# %% [markdown]
# ### Case 5.11
#
# Is `create_graph` needed at all? This case trains three times, from the same starting weights. The force
# term is multiplied by `weight`, so `weight=0` turns it off.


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

# %%
ask(case_5_11, "three-force-runs", "?")  # write your guess above first: an answer runs the case

# %% nbgrader={"grade": true, "grade_id": "predict-force-without-create-graph", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_5_11, guess_5_11)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# Without `create_graph`, the predicted force is a constant. It changes the value of the loss, but not its
# gradient. So the second run learns exactly what the third run learns, which has no force term.
#
# `retain_graph=True` hides this fault. With neither flag, `grad` frees the saved tensors of the model's
# graph, and `backward()` raises an error at step 0.
#
# </details>

# %% [markdown]
# ## On your own: a damped spring
#
# An object on a spring moves up and down, and friction slows it. The network predicts its position $u$ from
# the scaled time `t / duration`. The velocity $u'$ and the acceleration $u''$ are the first and second
# derivatives of $u$ with respect to `t`.
#
# The position should match `observed`, and obey the equation $u'' + 0.5u' + 4u = 0$. The left side of this
# equation is called the **residual**. The formula of the loss is right. Every part of it must train the
# model.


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
hint("damped-spring")  # if you need help: each run gives one more hint

# %% [markdown]
# ## The rule to keep
#
# **Use `create_graph=True` when the loss must train through a derivative.** Compute everything between the
# input and the loss inside the loop.
#
# The story comes from the forum thread *PyTorch 用于回归的 Autograd* (autograd for regression).
