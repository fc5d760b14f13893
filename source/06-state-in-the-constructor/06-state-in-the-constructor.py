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
# Tensors that a module computes too early, and tensors that lose their history on the way, in an ODE model.
#
# The asker of *Why is `retain_graph=True` needed in some case but not in other* fits an epidemic model with
# the solver torchdiffeq. People are **S**usceptible, **I**nfected or **R**ecovered. I and R are observed; the
# starting S and the rates `beta` and `gamma` are to be learned.
#
# Guess `"success"` or `"error at step N"`, where N is the value of `step` when the case raises. Also ask
# yourself which parameters get a gradient.

# %% nbgrader={"grade": false, "grade_id": "setup", "locked": true, "schema_version": 3, "solution": false, "task": false}
import torch
from torch import nn
from torch.nn.functional import mse_loss
from torchdiffeq import odeint
from torchviz import make_dot

from autograder import check, hint, predict, show

# %% [markdown]
# `odeint(f, y0, times)` follows dy/dt = `f(t, y)` from `y0`. It is made of ordinary tensor operations, so
# autograd records it like any other code.
#
# We keep the thread's data and equations, to get its figures. Its dS/dt lacks the minus sign of a real SIR
# model; the repair exercises put that right.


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
# Each case adds a `forward` that takes the starting I and R, and chooses how `solve` joins three rates into
# one tensor. `fit` takes three steps.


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
# ### Case 6.1
#
# The asker's minimal example, shortened. `f64` is `torch.tensor` in float64.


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

# %% nbgrader={"grade": true, "grade_id": "predict-sir-rewrapped-rhs", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_6_1, guess_6_1)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# `torch.tensor` reads the numbers out of its argument, and makes a new leaf with no history.
# `requires_grad=True` gives backward somewhere to go, so nothing raises, but no walk reaches a parameter.
#
# The thread says that the gradients are 0. They are `None`: never computed.
#
# </details>

# %% [markdown]
# The same cut, in small. The parameter is not in the second graph at all.

# %%
beta = torch.tensor(0.11, requires_grad=True)
rate = 2 * beta
rewrapped = torch.tensor([rate.item()], requires_grad=True)
show(make_dot((rate, rewrapped.sum()), params={"beta": beta, "rewrapped": rewrapped}))

# %% [markdown]
# ## Repair the cuts
#
# `S`, `beta` and `gamma` each have shape `(1,)`, and all three must learn. Take one step for each batch.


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
# The asker's next attempt, which builds `y0` in the constructor.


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

# %% nbgrader={"grade": true, "grade_id": "predict-sir-rewrapped-state", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_6_2, guess_6_2)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# `torch.cat` is recorded, so the rates now learn. These nine figures are the ones printed in the thread, to
# all four decimals.
#
# `S.grad` is still `None`, which puzzled the asker: `y0` goes through `torch.tensor` too.
#
# </details>

# %% [markdown]
# ## The constructor runs once
#
# The thread's first model cannot be run as posted, so cases 6.3 and 6.4 are reconstructions.

# %% [markdown]
# ### Case 6.3
#
# Now `y0` is joined with `torch.cat` as well.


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

# %% nbgrader={"grade": true, "grade_id": "predict-ode-state-in-init", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_6_3, guess_6_3)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# `y0` now has a history, and it lives on the module. Each write into it adds a `CopySlices` node to that
# history. This node is an exception to lesson 2's rule: one walk spends it, even though it saved no tensor.
# Step 1 writes on top of step 0's node, and then walks through it.
#
# </details>

# %% [markdown]
# Here is such a `y0` after two writes, with a backward call between them.

# %%
S = torch.tensor([0.5], requires_grad=True)
y0 = torch.cat([S, torch.zeros(2)])
y0[1:] = torch.tensor([2.0, 3.0])
y0.sum().backward()
y0[1:] = torch.tensor([4.0, 5.0])
show(y0)

# %% [markdown]
# ### Case 6.4
#
# The same, but `y0` is never written to.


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

# %% nbgrader={"grade": true, "grade_id": "predict-ode-state-stale", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_6_4, guess_6_4)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# The only shared node is the `cat`, which saves nothing. So `S` gets a gradient and moves, but `y0` is a
# copy, made once. The solver never sees what `S` has learned.
#
# </details>

# %% [markdown]
# ### Case 6.5
#
# The thread's model also calls `.to(device)` on a new parameter. A change of dtype stands in for a move to a
# GPU.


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

# %% nbgrader={"grade": true, "grade_id": "predict-parameter-to-device", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_6_5, guess_6_5)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# With nothing to change, `.to` returns the parameter itself. Otherwise it returns a copy, which is no leaf
# and no `nn.Parameter`: the module does not list it, and it never moves. Such code can work on a CPU and stop
# learning on a GPU.
#
# </details>

# %% [markdown]
# ## Repair the constructor
#
# The optimizer holds `S`, `beta` and `gamma`, and each step must use their present values. You may change the
# class as well as `train`.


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
# One more version, which the thread never shows.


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

# %% nbgrader={"grade": true, "grade_id": "predict-sir-repaired", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_6_6, guess_6_6)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# `y0` is joined on every pass, from the present `S`. All three parameters learn. The first step's other
# figures are those of case 6.2; later ones differ, because `S` moves now.
#
# </details>

# %% [markdown]
# ## On your own: a drug's clearance
#
# A dose leaves the blood at the rate `exp(log_rate)`, and the measured concentration is the amount divided by
# `volume`. The optimizer holds the `log_rate` and `volume` that `train` is given, and both must learn. Keep
# the solver as it is.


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
# **Store parameters; compute everything else from them in `forward`**, with operations that autograd records.
