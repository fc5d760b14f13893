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
# # 6. State in the constructor
#
# Tensors that a module computes too early, and tensors that lose their history on the way, in a model of an
# epidemic.
#
# **After this lesson you can:**
#
# - find the line that stops a parameter from learning;
# - decide what belongs in a module's `__init__`, and what belongs in `forward`;
# - check that the optimizer holds the same tensors that the model uses.
#
# **You need** lessons 1 to 5, and to have written an `nn.Module`. Epidemics and differential equations are
# explained here.

# %% nbgrader={"grade": false, "grade_id": "setup", "locked": true, "schema_version": 3, "solution": false, "task": false}
import torch
from torch import nn
from torch.nn.functional import mse_loss
from torchdiffeq import odeint
from torchviz import make_dot

from autograder import check, hint, predict, show

# %%
from autograder import ask, replay

# %% [markdown]
# ## The story
#
# A programmer wants to fit a model of an epidemic to data. The training loop looks correct, and it calls the
# model again in every step. But training does not work.
#
# The programmer asks for help, and tries one version of the model after another. Some versions raise an
# error. Others run, but do not learn everything that they should. In this lesson you follow these attempts,
# and find each cause. The story comes from the PyTorch forum thread *Why is `retain_graph=True` needed in
# some case but not in other*.
#
# ## An equation and its solver
#
# An **ordinary differential equation**, or **ODE**, says how fast some numbers change over time. The numbers
# are the **state**, `y`. A function `derivative(t, y)` gives their rates of change at time `t`.
#
# A **solver** starts from an initial state, `y0`. It moves forward in time in small jumps, and calls
# `derivative` to compute each jump. We use the solver `odeint`, from the library torchdiffeq. `method="rk4"`
# chooses its formula for a jump. In this example, an amount starts at 8 and shrinks:

# %%
rate = torch.tensor(0.5, requires_grad=True)
path = odeint(lambda t, y: -rate * y, torch.tensor(8.0), torch.arange(3.0), method="rk4")
print("the amount at times 0, 1 and 2:", [round(amount, 1) for amount in path.tolist()])

path[-1].backward()
print(f"rate.grad: {rate.grad:.1f}")

# %% [markdown]
# The solver is made of ordinary tensor operations, so autograd records it like any other code. That is how
# `rate` got a gradient. It is negative, because a higher rate leaves a smaller amount.
#
# ## The epidemic
#
# The state has three numbers, which count three groups of people:
#
# | group | who they are | what we know |
# | --- | --- | --- |
# | `y[0]`, **S** | susceptible: they can still become ill | Nothing. The model learns the starting value, `S`. |
# | `y[1]`, **I** | infected: they are ill now | It is in the data. |
# | `y[2]`, **R** | recovered: they were ill before | It is in the data. |
#
# This is called an **SIR model**. It has two more parameters to learn: `beta` says how fast the illness
# spreads, and `gamma` how fast people recover.
#
# `derivative` computes three rates of change, and the solver needs them as one tensor. The argument `join` is
# the function that makes this tensor. `f64` is a short name for `torch.tensor` in float64.
#
# The cases keep the programmer's data and equations, with one mistake in them: the rate for S should have a
# minus sign. That makes no difference to the graph, and the repair tasks have the right sign.


# %% nbgrader={"grade": false, "grade_id": "setup-model", "locked": true, "schema_version": 3, "solution": false, "task": false}
def f64(values, **options):
    return torch.tensor(values, dtype=torch.float64, **options)


class Sir(nn.Module):
    def __init__(self):
        super().__init__()
        self.S = nn.Parameter(f64([0.5]))
        self.beta = nn.Parameter(f64([0.11]))
        self.gamma = nn.Parameter(f64([0.456]))

    def solve(self, y0, join):
        def derivative(t, y):
            infections = self.beta * y[0] * y[1] / y.sum()
            recoveries = self.gamma * y[1]
            return join([infections, infections - recoveries, recoveries])

        return odeint(derivative, y0, f64([0, 1, 2]), method="rk4")


# %% [markdown]
# Each case adds its own `forward`, which takes `start`: the starting I and R. Then `fit` trains the model for
# three steps, and prints the gradients. The solver returns one row for each time, so `[1:, 1:]` picks I and R
# at times 1 and 2.


# %% nbgrader={"grade": false, "grade_id": "setup-fit", "locked": true, "schema_version": 3, "solution": false, "task": false}
def fit(model):
    starts = f64([[2, 3], [4, 5], [5, 6]])
    observed = f64([[[4, 5], [5, 6]], [[5, 6], [7, 8]], [[7, 8], [9, 10]]])
    optimizer = torch.optim.Adam(model.parameters(), lr=1e-2)
    for step in range(3):
        optimizer.zero_grad()
        loss = mse_loss(model(starts[step])[1:, 1:], observed[step])
        loss.backward()
        for name, p in model.named_parameters():
            print(f"{name}.grad", None if p.grad is None else f"{p.grad.item():.4f}", end="   ")
        print(f"loss {loss:.4f}")
        optimizer.step()


# %% [markdown]
# ## Joining tensors
#
# For each case, guess `"success"` or `"error at step N"`. N is the value of `step` when the case raises.
#
# "Success" means only that nothing raises. So some cases have a second question, in an `ask` cell. It has no
# points. Run that cell to see the question, then replace its `"?"` and run it again.
#
# ### Case 6.1
#
# This is the short example that the programmer shared. It uses `f64` to join the initial state, and again to
# join the rates.


# %% nbgrader={"grade": false, "grade_id": "case-sir-rewrapped-rhs", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_6_1():
    class Model(Sir):
        def forward(self, start):
            y0 = f64([self.S, start[0], start[1]])
            return self.solve(y0, join=lambda rates: f64(rates, requires_grad=True))

    fit(Model())


# %% nbgrader={"grade": false, "grade_id": "guess-sir-rewrapped-rhs", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_6_1 = "?"  # "success" or "error at step N"
### BEGIN SOLUTION
guess_6_1 = "success"
### END SOLUTION

# %%
ask(case_6_1, "sir-beta-gradient", "?")  # write your guess above first: an answer runs the case

# %% nbgrader={"grade": true, "grade_id": "predict-sir-rewrapped-rhs", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_6_1, guess_6_1)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# `torch.tensor` copies the numbers out of its argument, and makes a new leaf. The new leaf has no
# **history**: no nodes lead from it back to `beta` or `gamma`. We say that the graph is **cut** there.
#
# With `requires_grad=True`, the loss still has a graph, so backward runs and nothing raises. But backward
# stops at the new leaves, and never reaches a parameter.
#
# The programmer reported that the gradients were 0. In fact they are `None`. A 0 would mean that backward
# arrived, and computed 0. `None` means that it never arrived, and the optimizer skips such a parameter.
#
# </details>

# %% [markdown]
# Here is the same cut in three lines. The picture has two separate graphs, and `beta` is in only one of them.

# %%
beta = torch.tensor(0.11, requires_grad=True)
rate = 2 * beta
rewrapped = torch.tensor([rate.item()], requires_grad=True)
show(make_dot((rate, rewrapped.sum()), params={"beta": beta, "rewrapped": rewrapped}))

# %% [markdown]
# ## Repair the cuts
#
# Make `S`, `beta` and `gamma` all learn. Each has shape `(1,)`, and `start` has shape `(2,)`. Keep the
# equations, the solver and the loss as they are, and take one optimizer step for each batch.


# %% nbgrader={"grade": false, "grade_id": "repair-sir-rewrapped", "locked": false, "schema_version": 3, "solution": true, "task": false}
def train(S, beta, gamma, optimizer, batches, times):
    def derivative(t, y):
        infections = beta * y[0] * y[1] / y.sum()
        recoveries = gamma * y[1]
        rates = [-infections, infections - recoveries, recoveries]
        return torch.tensor(rates, requires_grad=True)

    for start, observed in batches:
        y0 = torch.tensor([S, start[0], start[1]])
        path = odeint(derivative, y0, times, method="rk4")
        optimizer.zero_grad()
        mse_loss(path[1:, 1:], observed).backward()
        optimizer.step()
### BEGIN SOLUTION
def train(S, beta, gamma, optimizer, batches, times):
    def derivative(t, y):
        infections = beta * y[0] * y[1] / y.sum()
        recoveries = gamma * y[1]
        return torch.cat([-infections, infections - recoveries, recoveries])

    for start, observed in batches:
        y0 = torch.cat([S, start])
        path = odeint(derivative, y0, times, method="rk4")
        optimizer.zero_grad()
        mse_loss(path[1:, 1:], observed).backward()
        optimizer.step()
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "check-sir-rewrapped", "locked": true, "points": 4, "schema_version": 3, "solution": false, "task": false}
check("sir-rewrapped", train)
### BEGIN HIDDEN TESTS
check("sir-rewrapped", train, seed=21, size=331, epochs=24, brief=True)
### END HIDDEN TESTS

# %%
hint("sir-rewrapped")  # if you are stuck: each run gives one more

# %% [markdown]
# ### Case 6.2
#
# Back to the story. After some advice, the programmer joins the rates with `torch.cat`. This version builds
# `y0` in the **constructor**, which is the method `__init__`. Then `forward` writes the starting I and R into
# it.


# %% nbgrader={"grade": false, "grade_id": "case-sir-rewrapped-state", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_6_2():
    class Model(Sir):
        def __init__(self):
            super().__init__()
            self.y0 = f64([self.S, 0, 0])

        def forward(self, start):
            self.y0[1:] = start
            return self.solve(self.y0, join=torch.cat)

    fit(Model())


# %% nbgrader={"grade": false, "grade_id": "guess-sir-rewrapped-state", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_6_2 = "?"  # "success" or "error at step N"
### BEGIN SOLUTION
guess_6_2 = "success"
### END SOLUTION

# %%
ask(case_6_2, "sir-missing-gradients", "?")  # write your guess above first: an answer runs the case

# %% nbgrader={"grade": true, "grade_id": "predict-sir-rewrapped-state", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_6_2, guess_6_2)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# Autograd records `torch.cat`, so backward now reaches `beta` and `gamma`.
#
# `S.grad` is still `None`, and the programmer could not see why. There is a second cut: `y0` is made by
# `f64`, which is `torch.tensor`. It copied the number 0.5 out of `S`, and kept no link to `S`.
#
# </details>

# %% [markdown]
# ## The constructor runs once
#
# Before the short example, the programmer had a larger model. Only a part of it was shared, so cases 6.3 and
# 6.4 are our reconstructions.
#
# Remember the two errors from lesson 2. *A second time* means that backward reached a node that an earlier
# call had freed. The in-place error means that a tensor was changed after a node had saved it.
#
# ### Case 6.3
#
# The constructor now joins `y0` with `torch.cat` too.


# %% nbgrader={"grade": false, "grade_id": "case-ode-state-in-init", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_6_3():
    class Model(Sir):
        def __init__(self):
            super().__init__()
            self.y0 = torch.cat([self.S, f64([0, 0])])

        def forward(self, start):
            self.y0[1:] = start
            return self.solve(self.y0, join=torch.cat)

    fit(Model())


# %% nbgrader={"grade": false, "grade_id": "guess-ode-state-in-init", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_6_3 = "?"  # "success" or "error at step N"
### BEGIN SOLUTION
guess_6_3 = "error at step 1"
### END SOLUTION

# %%
ask(case_6_3, "sir-written-state-ending", "?")  # write your guess above first: an answer runs the case

# %% nbgrader={"grade": true, "grade_id": "predict-ode-state-in-init", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_6_3, guess_6_3)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# `y0` now has a history, and the module keeps `y0` from one step to the next. Each write,
# `self.y0[1:] = start`, adds a node called `CopySlices` on top of that history.
#
# One backward call frees a `CopySlices` node, even if it saved no tensor. Step 0 frees the first one. Step 1
# adds a second one on top of it, and its backward call must go through both.
#
# This is the error that made the programmer ask for help. Calling the model again does not give a completely
# new graph, because a part of the old graph is stored in the model.
#
# </details>

# %% [markdown]
# This replay does the same without the solver. Step through it, and watch `y0`. After the first backward
# call, it still holds its `CopySlices` node. The second write builds on that node.


# %%
def write_twice():
    S = torch.tensor([0.5], requires_grad=True)
    y0 = torch.cat([S, torch.zeros(2)])
    for step in range(2):
        y0[1:] = torch.tensor([2.0, 3.0])
        y0.sum().backward()


replay(write_twice)

# %% [markdown]
# ### Case 6.4
#
# The constructor is almost the same, but `forward` never writes into `y0`.


# %% nbgrader={"grade": false, "grade_id": "case-ode-state-stale", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_6_4():
    class Model(Sir):
        def __init__(self):
            super().__init__()
            self.y0 = torch.cat([self.S, f64([2, 3])])

        def forward(self, start):
            return self.solve(self.y0, join=torch.cat)

    model = Model()
    fit(model)
    print(f"S is {model.S.item():.2f}; the solver starts from {model.y0[0]:.2f}")


# %% nbgrader={"grade": false, "grade_id": "guess-ode-state-stale", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_6_4 = "?"  # "success" or "error at step N"
### BEGIN SOLUTION
guess_6_4 = "success"
### END SOLUTION

# %%
ask(case_6_4, "sir-unwritten-state", "?")  # write your guess above first: an answer runs the case

# %% nbgrader={"grade": true, "grade_id": "predict-ode-state-stale", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_6_4, guess_6_4)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# The steps share only the node of `torch.cat`. It saves nothing, so backward can go through it many times.
# `S` gets a gradient, and the optimizer changes it.
#
# But `torch.cat` made a copy of `S`, once, in the constructor. A result does not change when its input
# changes later. So `y0` is **stale**: it holds an old value. The solver never sees what `S` has learned, and
# no error tells you.
#
# </details>

# %% [markdown]
# ### Case 6.5
#
# The larger model had one more suspicious line: it called `.to(device)` on a new parameter. Here we change
# the dtype instead of the device, so that you need no GPU. `torch.ones(1)` is float32.


# %% nbgrader={"grade": false, "grade_id": "case-parameter-to-device", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_6_5():
    class Scales(nn.Module):
        def __init__(self):
            super().__init__()
            self.same = nn.Parameter(torch.ones(1)).to(torch.float32)
            self.other = nn.Parameter(torch.ones(1)).to(torch.float64)

    model = Scales()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    for step in range(3):
        optimizer.zero_grad()
        (model.same + model.other).sum().backward()
        optimizer.step()
    print("parameters:", [name for name, _ in model.named_parameters()])
    print(f"same: {model.same.item():.1f}, other: {model.other.item():.1f}")


# %% nbgrader={"grade": false, "grade_id": "guess-parameter-to-device", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_6_5 = "?"  # "success" or "error at step N"
### BEGIN SOLUTION
guess_6_5 = "success"
### END SOLUTION

# %%
ask(case_6_5, "converted-parameters", "?")  # write your guess above first: an answer runs the case

# %% nbgrader={"grade": true, "grade_id": "predict-parameter-to-device", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_6_5, guess_6_5)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# If there is nothing to change, `.to` returns the parameter itself. So `same` is a parameter.
#
# Otherwise `.to` returns a copy. The copy is the result of an operation, so it is not a leaf, and not an
# `nn.Parameter`. The module does not list `other` in `parameters()`, and the optimizer never gets it.
#
# A move to a GPU makes a copy too. So such code can learn on a CPU, and stop learning on a GPU. To be safe,
# build the module first, and then call `model.to(device)`.
#
# </details>

# %% [markdown]
# ## Repair the constructor
#
# The optimizer holds `S`, `beta` and `gamma`. All three must learn, and each step must compute with their
# current values. Take one step for each batch. You may change the class as well as `train`.


# %% nbgrader={"grade": false, "grade_id": "repair-ode-initial-state", "locked": false, "schema_version": 3, "solution": true, "task": false}
class Epidemic(nn.Module):
    def __init__(self, S, beta, gamma):
        super().__init__()
        self.y0 = torch.cat([S, S.new_zeros(2)])
        self.beta = beta
        self.gamma = gamma.to(S.device, copy=True)  # as a move to a GPU would

    def derivative(self, t, y):
        infections = self.beta * y[0] * y[1] / y.sum()
        recoveries = self.gamma * y[1]
        return torch.cat([-infections, infections - recoveries, recoveries])

    def forward(self, start, times):
        self.y0[1:] = start
        return odeint(self.derivative, self.y0, times, method="rk4")


def train(S, beta, gamma, optimizer, batches, times):
    model = Epidemic(S, beta, gamma)
    for start, observed in batches:
        optimizer.zero_grad()
        mse_loss(model(start, times)[1:, 1:], observed).backward()
        optimizer.step()
### BEGIN SOLUTION
class Epidemic(nn.Module):
    def __init__(self, S, beta, gamma):
        super().__init__()
        self.S, self.beta, self.gamma = S, beta, gamma

    def derivative(self, t, y):
        infections = self.beta * y[0] * y[1] / y.sum()
        recoveries = self.gamma * y[1]
        return torch.cat([-infections, infections - recoveries, recoveries])

    def forward(self, start, times):
        return odeint(self.derivative, torch.cat([self.S, start]), times, method="rk4")


def train(S, beta, gamma, optimizer, batches, times):
    model = Epidemic(S, beta, gamma)
    for start, observed in batches:
        optimizer.zero_grad()
        mse_loss(model(start, times)[1:, 1:], observed).backward()
        optimizer.step()
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "check-ode-initial-state", "locked": true, "points": 4, "schema_version": 3, "solution": false, "task": false}
check("ode-initial-state", train)
### BEGIN HIDDEN TESTS
check("ode-initial-state", train, seed=9, size=329, epochs=24, brief=True)
### END HIDDEN TESTS

# %%
hint("ode-initial-state")  # if you are stuck: each run gives one more

# %% [markdown]
# ### Case 6.6
#
# One last version. It has no constructor of its own.


# %% nbgrader={"grade": false, "grade_id": "case-sir-repaired", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_6_6():
    class Model(Sir):
        def forward(self, start):
            return self.solve(torch.cat([self.S, start]), join=torch.cat)

    fit(Model())


# %% nbgrader={"grade": false, "grade_id": "guess-sir-repaired", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_6_6 = "?"  # "success" or "error at step N"
### BEGIN SOLUTION
guess_6_6 = "success"
### END SOLUTION

# %%
ask(case_6_6, "sir-last-gradients", "?")  # write your guess above first: an answer runs the case

# %% nbgrader={"grade": true, "grade_id": "predict-sir-repaired", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_6_6, guess_6_6)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# `forward` joins a new `y0` in every step, from the current `S`. Nothing is cut, stale or shared, and all
# three parameters learn. This is the model that the programmer needed.
#
# Compare the output with case 6.2. In the first step, `beta.grad`, `gamma.grad` and the loss are the same.
# After that they differ, because `S` now changes too.
#
# </details>

# %% [markdown]
# ## On your own: a drug in the blood
#
# A patient gets a dose of a drug, and the body slowly removes it. The amount in the blood shrinks at the rate
# `exp(log_rate)`. We learn the logarithm so that the rate always stays positive. A blood test measures the
# amount divided by `volume`.
#
# The optimizer holds the `log_rate` and `volume` that `train` receives. Both must learn, and each epoch must
# compute with their current values. Take one step in each epoch, and keep the solver and the loss as they
# are.


# %% nbgrader={"grade": false, "grade_id": "repair-drug-clearance", "locked": false, "schema_version": 3, "solution": true, "task": false} tags=["new-setting"]
class Clearance(nn.Module):
    def __init__(self, log_rate, volume):
        super().__init__()
        self.rate = log_rate.exp()
        self.volume = nn.Parameter(volume)

    def forward(self, doses, times):
        amounts = odeint(lambda t, amount: -self.rate * amount, doses, times, method="rk4")
        return amounts / self.volume


def train(log_rate, volume, optimizer, doses, times, measured, epochs):
    model = Clearance(log_rate, volume)
    for epoch in range(epochs):
        optimizer.zero_grad()
        mse_loss(model(doses, times), measured).backward()
        optimizer.step()
### BEGIN SOLUTION
class Clearance(nn.Module):
    def __init__(self, log_rate, volume):
        super().__init__()
        self.log_rate, self.volume = log_rate, volume

    def forward(self, doses, times):
        rate = self.log_rate.exp()
        amounts = odeint(lambda t, amount: -rate * amount, doses, times, method="rk4")
        return amounts / self.volume


def train(log_rate, volume, optimizer, doses, times, measured, epochs):
    model = Clearance(log_rate, volume)
    for epoch in range(epochs):
        optimizer.zero_grad()
        mse_loss(model(doses, times), measured).backward()
        optimizer.step()
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "check-drug-clearance", "locked": true, "points": 15, "schema_version": 3, "solution": false, "task": false}
check("drug-clearance", train)
### BEGIN HIDDEN TESTS
check("drug-clearance", train, seed=77, size=305, epochs=24, brief=True)
### END HIDDEN TESTS

# %%
hint("drug-clearance")  # if you are stuck: each run gives one more

# %% [markdown]
# ## The rule to keep
#
# **Store the parameters, and compute everything else from them in `forward`.** Use operations that autograd
# records, such as `torch.cat`. `torch.tensor` and `nn.Parameter` both start a new leaf.
