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
# # 14. No error, still wrong
#
# Find faults in modern PyTorch code that raise no error, or raise one far from the cause.
#
# After this lesson you will be able to:
#
# - say what eight common PyTorch features do to the graph, and when each one is safe;
# - test a training loop that runs without an error, to see whether it is also right;
# - repair such loops, and keep the speed or the memory that the feature was there to save.
#
# The lesson assumes lessons 1 to 4 and lesson 7. You should know that a node saves tensors for backward, that
# backward frees them, and that an optimizer's step changes the weights in place. Each new feature is explained
# where it first appears.

# %% nbgrader={"grade": false, "grade_id": "setup", "locked": true, "schema_version": 3, "solution": false, "task": false}
import gc
import weakref
from contextlib import nullcontext

import matplotlib.pyplot as plt
import torch
from torch import nn
from torch.distributions import Normal, kl_divergence
from torch.nn.functional import cross_entropy, mse_loss
from torch.utils.checkpoint import checkpoint

from autograder import check, hint, peak_memory, predict, replay, show

# %% [markdown]
# An error stops your program and shows you a line. A silent fault does not. The program runs for hours, and gives
# you a worse model.
#
# So "error or success?" is not enough here. Each case has its own question, with a few words to choose from.
# Replace `"?"` with one of the words. **Some of the cases are correct code**, so read each one with care.
#
# The explanations were tested on a CPU with PyTorch 2.9, 2.13 and 2.16. A later release may turn one of these
# faults into an error. Your answer is always marked by running the case on your own PyTorch.
#
# ## Which values are used?

# %% [markdown]
# ### Case 14.1: mixed precision
#
# Mei wants faster training, so she tries **autocast**. Inside a `with torch.autocast(...)` block, some
# operations, such as a linear layer, compute with 16-bit numbers (here the type `bfloat16`). The weights stay in
# 32 bits, and PyTorch converts them for those operations. Mei puts her whole loop in the block.
#
# **Which of the two printed lists changes from step to step?**
#
# - `"both"`: The weight changes, and the prediction follows it.
# - `"weight"`: Only the weight changes.
# - `"neither"`: No gradient reaches the weight, so nothing changes.
# - `"error"`: The second backward call raises an error.


# %% nbgrader={"grade": false, "grade_id": "case-autocast-whole-loop", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_14_1():
    model = nn.Linear(1, 1, bias=False)
    nn.init.ones_(model.weight)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.25)
    weights, predictions = [], []
    with torch.autocast("cpu", dtype=torch.bfloat16):
        for step in range(3):
            prediction = model(torch.ones(1, 1))
            weights.append(model.weight.item())
            predictions.append(prediction.item())
            optimizer.zero_grad()
            prediction.pow(2).sum().backward()
            optimizer.step()
    print("weight:    ", weights)
    print("prediction:", predictions)


# %% nbgrader={"grade": false, "grade_id": "guess-autocast-whole-loop", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_14_1 = "?"  # "both", "weight", "neither" or "error"
### BEGIN SOLUTION
guess_14_1 = "weight"
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "predict-autocast-whole-loop", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_14_1, guess_14_1, question="autocast-what-changes")

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# To save time, autocast converts each weight only once. It keeps the 16-bit copy in a **cache** (a store of
# results for later use) until the `with` block ends. The optimizer changes the real weight, but every forward
# pass uses the copy from step 0. So every step gets the same gradient. One more step, after the last printed value, takes the weight to -0.5,
# past its best value, which is 0.
#
# This is the fault of lesson 4: a result is computed once from weights that then change. Here the line that
# computes it is inside PyTorch. No error comes, because the node for the conversion saves no tensor.
#
# **Put only the forward pass and the loss in the block.** Then the block ends in every step, and the cache is
# emptied. With one block inside another, the cache lasts until the outer one ends.
#
# </details>

# %% [markdown]
# Here are two ways to place the block, on a larger model. `nullcontext()` is a block that does nothing.
# Compare the two curves.


# %%
def losses_with_autocast(around_the_loop):
    torch.manual_seed(0)
    model, x = nn.Linear(8, 1), torch.randn(64, 8)
    optimizer, losses = torch.optim.SGD(model.parameters(), lr=0.1), []
    with torch.autocast("cpu", dtype=torch.bfloat16) if around_the_loop else nullcontext():
        for step in range(15):
            with torch.autocast("cpu", dtype=torch.bfloat16):
                loss = mse_loss(model(x), x.sum(dim=1, keepdim=True))
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            losses.append(loss.item())
    return losses


_, axes = plt.subplots(figsize=(7, 2.6), layout="constrained")
axes.plot(losses_with_autocast(around_the_loop=True), "s-", label="a block around the loop too")
axes.plot(losses_with_autocast(around_the_loop=False), "o-", label="a block around the forward pass only")
axes.set(xlabel="step", ylabel="loss")
axes.legend()
plt.show()

# %% [markdown]
# ### Case 14.2: a fused optimizer
#
# Omar's loop keeps a graph with `retain_graph=True`, takes a step, and calls backward on that graph again. He
# builds his optimizer with `fused=True`. A **fused** optimizer does its whole update in one operation, which is
# often faster.
#
# Here the loss is `w` cubed, so its gradient is `3 * w**2`. The step moves `w` from 2 to -1.
#
# **What does the second backward call put in `w.grad`?**
#
# - `"error"`: Nothing: it raises the in-place error.
# - `"old"`: 12, the gradient at the old `w`.
# - `"new"`: 3, the gradient at the new `w`.
# - `"mixed"`: Some other number.


# %% nbgrader={"grade": false, "grade_id": "case-fused-kept-graph", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_14_2():
    w = nn.Parameter(torch.tensor(2.0))
    optimizer = torch.optim.SGD([w], lr=0.25, fused=True)
    square = w * w
    loss = square * w
    loss.backward(retain_graph=True)
    optimizer.step()
    optimizer.zero_grad()
    loss.backward()
    print("w:", w.item(), "  w.grad:", w.grad.item())


# %% nbgrader={"grade": false, "grade_id": "guess-fused-kept-graph", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_14_2 = "?"  # "error", "old", "new" or "mixed"
### BEGIN SOLUTION
guess_14_2 = "mixed"
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "predict-fused-kept-graph", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_14_2, guess_14_2, question="fused-second-gradient")

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# A tensor has a **version counter**, which goes up at each change in place. Backward compares it with the
# version that the node saved, and raises an error if they differ. The fused step changes `w` but not its
# counter, so backward notices nothing. Fused `Adam` and `AdamW` do the same.
#
# The chain rule gives `square + 2 * w * w`. The saved `square` is the old one, 4. The saved `w` is the weight
# itself, which is now -1. So the result is 4 + 2 = 6.
#
# `fused=True` did not cause the fault. It removed the error that would have shown it. **After a step, run the
# forward pass again.** To test a loop, run a few steps with `fused=False`.
#
# </details>

# %% [markdown]
# ### Case 14.3: values for later
#
# Sara wants to compare her model before and after a step. She keeps the weight and a prediction, and she detaches
# both so that they hold no graph.
#
# **Which of the two kept tensors does the step change?**
#
# - `"neither"`: Neither of them.
# - `"weight"`: Only `kept_weight`.
# - `"prediction"`: Only `kept_prediction`.
# - `"both"`: Both of them.


# %% nbgrader={"grade": false, "grade_id": "case-detached-before-step", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_14_3():
    model = nn.Linear(1, 1, bias=False)
    nn.init.ones_(model.weight)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.25)
    prediction = model(torch.ones(1, 1))
    kept_weight, kept_prediction = model.weight.detach(), prediction.detach()
    before = kept_weight.item(), kept_prediction.item()
    prediction.pow(2).sum().backward()
    optimizer.step()
    print("before the step:", before)
    print("after the step: ", (kept_weight.item(), kept_prediction.item()))


# %% nbgrader={"grade": false, "grade_id": "guess-detached-before-step", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_14_3 = "?"  # "neither", "weight", "prediction" or "both"
### BEGIN SOLUTION
guess_14_3 = "weight"
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "predict-detached-before-step", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_14_3, guess_14_3, question="detached-what-changes")

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# `detach()` removes the link to the graph. It does not copy the numbers: the new tensor uses the same memory as
# the old one. That is safe for the prediction, because nothing writes into it. But the optimizer writes into the
# weight at every step.
#
# `model.state_dict()`, the dictionary of a model's weights by name, holds detached tensors too. So
# `best = model.state_dict()` keeps changing as training goes on.
#
# **To remember a value, copy it:** `weight.detach().clone()`.
#
# </details>

# %% [markdown]
# ## Which gradients arrive?
#
# An **activation** is a tensor that a layer computes during the forward pass. Nodes save many activations for
# backward, and these can fill the memory. `checkpoint(layer, x)` saves only `x`, and runs `layer` again during
# backward to get the rest.
#
# It has two forms, which you choose with `use_reentrant`. The older, **reentrant** form is still common. It runs
# `layer` without recording, and can put one node in the graph for all of it. During backward, that node runs
# `layer` again and makes a backward call of its own.

# %% [markdown]
# ### Case 14.4: a checkpoint
#
# Ravi adapts a trained model to a new task. He **freezes** its first layer: its weights get
# `requires_grad=False`, so they do not learn. After it come two layers that should learn, `adapter` and `head`.
# To save memory, he puts `adapter` in a checkpoint.
#
# **The frozen layer comes first. Which of `adapter` and `head` gets a `.grad`?**
#
# - `"both"`: Both of them.
# - `"head"`: Only `head`.
# - `"neither"`: Neither of them.
# - `"error"`: Backward raises an error.


# %% nbgrader={"grade": false, "grade_id": "case-frozen-then-checkpoint", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_14_4():
    frozen = nn.Linear(4, 4).requires_grad_(False)
    adapter, head = nn.Linear(4, 4), nn.Linear(4, 1)
    hidden = frozen(torch.ones(2, 4))
    hidden = checkpoint(adapter, hidden, use_reentrant=True)
    head(hidden).sum().backward()
    print("adapter has a .grad:", adapter.weight.grad is not None)
    print("head has a .grad:   ", head.weight.grad is not None)


# %% nbgrader={"grade": false, "grade_id": "guess-frozen-then-checkpoint", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_14_4 = "?"  # "both", "head", "neither" or "error"
### BEGIN SOLUTION
guess_14_4 = "head"
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "predict-frozen-then-checkpoint", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_14_4, guess_14_4, question="checkpoint-after-frozen")

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# An operation is recorded only if one of its inputs requires a gradient. The only input of this checkpoint is
# `hidden`, which comes from a frozen layer. The weights of `adapter` are not passed to `checkpoint`, so they do
# not count. No node is made, and `adapter` never learns.
#
# The fault is hard to see. The optimizer skips a weight whose `.grad` is `None`, and the loss can still fall,
# because `head` learns. PyTorch does print a warning, "None of the inputs have requires_grad=True". It is easy to
# miss in a long log, and `predict` and `check` do not show warnings.
#
# **Write `use_reentrant=False`.** That form records the layer's own nodes, so it finds the weights.
#
# </details>

# %% [markdown]
# ### Case 14.5: another order
#
# In Ravi's next model, `adapter` comes first. The frozen layer is now in the middle, and it is the one in the
# checkpoint.
#
# **The frozen layer is in the checkpoint. Which of `adapter` and `head` gets a `.grad`?**
#
# - `"both"`: Both of them.
# - `"head"`: Only `head`.
# - `"neither"`: Neither of them.
# - `"error"`: Backward raises an error.


# %% nbgrader={"grade": false, "grade_id": "case-checkpoint-of-frozen", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_14_5():
    frozen = nn.Linear(4, 4).requires_grad_(False)
    adapter, head = nn.Linear(4, 4), nn.Linear(4, 1)
    hidden = adapter(torch.ones(2, 4))
    hidden = checkpoint(frozen, hidden, use_reentrant=True)
    head(hidden).sum().backward()
    print("adapter has a .grad:", adapter.weight.grad is not None)
    print("head has a .grad:   ", head.weight.grad is not None)


# %% nbgrader={"grade": false, "grade_id": "guess-checkpoint-of-frozen", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_14_5 = "?"  # "both", "head", "neither" or "error"
### BEGIN SOLUTION
guess_14_5 = "both"
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "predict-checkpoint-of-frozen", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_14_5, guess_14_5, question="checkpoint-around-frozen")

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# `hidden` now comes from `adapter`, so it requires a gradient, and the checkpoint gets its node. Freezing is not
# detaching. A frozen layer computes no gradient for its weights, but it still computes one for its input.
#
# So the same `checkpoint` call can be right in one model and wrong in another. What decides is whether its input
# requires a gradient.
#
# </details>

# %% [markdown]
# Here is the graph of case 14.5. Find the one node that stands for the whole checkpoint.

# %%
frozen = nn.Linear(4, 4).requires_grad_(False)
layers = nn.ModuleDict({"adapter": nn.Linear(4, 4, bias=False), "head": nn.Linear(4, 1, bias=False)})
hidden = checkpoint(frozen, layers.adapter(torch.ones(2, 4)), use_reentrant=True)
show({"loss": layers.head(hidden).sum()}, names=layers)

# %% [markdown]
# ### Case 14.6: random draws
#
# Lena's model has a random part. `Normal(mean, 1.0)` is a normal distribution with a spread (standard deviation)
# of 1, and `sample` draws numbers from it. She wants to learn `mean`. Her `fit` term pulls the draws towards 3,
# and her `penalty` term pulls `mean` towards 0.
#
# On paper, at `mean = 1`, the gradient of the average `fit` is -4. The gradient of `penalty` is 2.
#
# **What is in `mean.grad`?**
#
# - `"both"`: About -2: the gradients of both terms.
# - `"none"`: It stays `None`.
# - `"penalty"`: Exactly 2: the gradient of `penalty` alone.
# - `"error"`: Nothing: backward raises an error.


# %% nbgrader={"grade": false, "grade_id": "case-sample-then-fit", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_14_6():
    mean = torch.tensor(1.0, requires_grad=True)
    draws = Normal(mean, 1.0).sample([100_000])
    fit = (draws - 3).pow(2).mean()
    penalty = mean.pow(2)
    (fit + penalty).backward()
    print("mean.grad, rounded:", None if mean.grad is None else round(mean.grad.item()))


# %% nbgrader={"grade": false, "grade_id": "guess-sample-then-fit", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_14_6 = "?"  # "both", "none", "penalty" or "error"
### BEGIN SOLUTION
guess_14_6 = "penalty"
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "predict-sample-then-fit", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_14_6, guess_14_6, question="sample-in-the-loss")

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# `sample` runs under `no_grad`. Its draws have no graph, so `fit` is a constant. Alone, `fit` would raise an
# error at backward. Added to `penalty`, it raises nothing, and `mean.grad` even holds a number. That number has
# the wrong sign: training would move `mean` away from 3.
#
# `rsample` draws noise that does not depend on the distribution's parameters, and returns
# `mean + spread * noise`. That is ordinary arithmetic, so it is recorded.
#
# **If the gradient must pass through a draw, use `rsample`.**
#
# </details>

# %% [markdown]
# Here are both methods on the same distribution. Which result is connected to `mean`?

# %%
mean = torch.tensor(1.0, requires_grad=True)
normal = Normal(mean, 1.0)
show({"sample": normal.sample(), "rsample": normal.rsample()}, names={"mean": mean})

# %% [markdown]
# ### Case 14.7: a game
#
# Tom trains a player for a game. The player draws random actions, and the game returns a cost for each one.
# Autograd cannot look inside a game. So Tom's loss multiplies each cost by `log_prob(action)`, the logarithm of how
# likely the action was. His aim is to make costly actions less likely.
#
# On paper, at `mean = 1`, the gradient of the average cost is -4.
#
# **What is in `mean.grad`?**
#
# - `"error"`: Nothing: backward raises an error.
# - `"none"`: It stays `None`.
# - `"zero"`: About 0: the random terms cancel.
# - `"wanted"`: About -4: the gradient that we want.


# %% nbgrader={"grade": false, "grade_id": "case-sample-then-log-prob", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_14_7():
    mean = torch.tensor(1.0, requires_grad=True)
    player = Normal(mean, 1.0)
    actions = player.sample([100_000])
    with torch.no_grad():
        costs = (actions - 3).pow(2)  # the game
    (player.log_prob(actions) * costs).mean().backward()
    print("mean.grad, rounded:", None if mean.grad is None else round(mean.grad.item()))


# %% nbgrader={"grade": false, "grade_id": "guess-sample-then-log-prob", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_14_7 = "?"  # "error", "none", "zero" or "wanted"
### BEGIN SOLUTION
guess_14_7 = "wanted"
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "predict-sample-then-log-prob", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_14_7, guess_14_7, question="sample-with-log-prob")

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# This method is called REINFORCE. It asks: "for these fixed actions, how does their probability change with
# `mean`?" The actions must be constants, so `sample` is the right call. The gradient reaches `mean` through
# `log_prob`, and its average is the gradient of the average cost.
#
# Here `rsample` would be the silent fault. Each action would move together with `mean`, so its probability would
# not change, and the gradient would be 0.
#
# **Before you choose, ask which path the gradient should take.**
#
# </details>

# %% [markdown]
# ### Case 14.8: a faster no_grad
#
# Ana trains a student model to copy a teacher model. She reads that `torch.inference_mode()` is like `no_grad()`
# but a little faster, so she runs the teacher in it. A tensor that is made in this mode is called an **inference
# tensor**. She writes the same loss in two ways.
#
# **Which line raises an error, if any?**
#
# - `"success"`: None of them.
# - `"by_hand"`: The line that computes `by_hand`.
# - `"built_in"`: The line that computes `built_in`.
# - `"backward"`: The line that calls `backward()`.


# %% nbgrader={"grade": false, "grade_id": "case-inference-target", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_14_8():
    student, teacher, x = nn.Linear(4, 1), nn.Linear(4, 1), torch.ones(2, 4)
    with torch.inference_mode():
        target = teacher(x)
    target = target.detach()
    by_hand = (student(x) - target).pow(2).mean()
    built_in = mse_loss(student(x), target)
    (by_hand + built_in).backward()
    print("student has a .grad:", student.weight.grad is not None)


# %% nbgrader={"grade": false, "grade_id": "guess-inference-target", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_14_8 = "?"  # "success", "by_hand", "built_in" or "backward"
### BEGIN SOLUTION
guess_14_8 = "built_in"
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "predict-inference-target", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_14_8, guess_14_8, question="inference-tensor-line")

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# Inference mode keeps no version counters. That is one reason why it is faster. So autograd cannot be sure that
# an inference tensor has not changed, and it refuses to save one for backward.
#
# The error therefore depends on which operation gets the tensor. A subtraction saves nothing, so `by_hand` works.
# `mse_loss` saves its target, so it raises. Code can work for months, until someone rewrites the loss. The error
# then names the new line, and the cause may be in another file.
#
# `detach()` does not help: its result is still an inference tensor. A `clone()` made outside the mode is an
# ordinary tensor.
#
# **Use `no_grad` for anything that training will use.** Keep `inference_mode` for results that never enter a
# graph.
#
# </details>

# %% [markdown]
# ## What is kept?
#
# You can write an operation of your own, as a subclass of `torch.autograd.Function`. Its `forward` computes the
# output. Its `backward` gets the gradient of the output, and returns the gradient of the input. You call it with
# `apply`.
#
# Both methods receive `ctx`. This object is the operation's node in the graph, and it carries values from
# `forward` to `backward`.
#
# Jon writes his own `exp`. The derivative of `exp(x)` is `exp(x)` again, so his `backward` needs the output. He
# stores it on `ctx`. The next two cases use his class.


# %% nbgrader={"grade": false, "grade_id": "setup-exp", "locked": true, "schema_version": 3, "solution": false, "task": false}
class Exp(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        y = x.exp()
        ctx.y = y
        return y

    @staticmethod
    def backward(ctx, gradient):
        return gradient * ctx.y

# %% [markdown]
# ### Case 14.9: a change in place
#
# Jon's colleague uses `Exp` to compute `exp(x) + 1`, at `x = 0`. She adds the 1 in place.
#
# **The true gradient is 1. What does backward do?**
#
# - `"error"`: It raises the in-place error.
# - `"other"`: It gives another number.
# - `"one"`: It gives 1.


# %% nbgrader={"grade": false, "grade_id": "case-ctx-then-in-place", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_14_9():
    x = torch.tensor(0.0, requires_grad=True)
    y = Exp.apply(x)
    y += 1
    y.backward()
    print("x.grad:", x.grad.item())


# %% nbgrader={"grade": false, "grade_id": "guess-ctx-then-in-place", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_14_9 = "?"  # "error", "other" or "one"
### BEGIN SOLUTION
guess_14_9 = "other"
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "predict-ctx-then-in-place", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_14_9, guess_14_9, question="ctx-output-changed")

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# To autograd, `ctx.y` is only a Python attribute. It notes no version for it, and checks none. `y += 1` changes
# the output from 1 to 2, and `backward` multiplies by 2. PyTorch's own `exp` raises the in-place error here.
#
# **Give tensors to `ctx.save_for_backward(y)`,** and read them again with `(y,) = ctx.saved_tensors`. Then
# autograd treats them like the saved tensors of any other node. Plain attributes are fine for values that are not
# tensors, such as a size.
#
# </details>

# %% [markdown]
# ### Case 14.10: the life of the output
#
# Now nobody changes the output. Jon only wants to know how long it stays in memory.
#
# Python frees an object as soon as nothing holds it. It also has a **garbage collector**, `gc`, which runs from
# time to time and looks for unused objects that hold each other. The case switches it off, and then runs it once
# by hand. `memory` is a **weak reference**: it does not hold the output's memory, and `memory()` returns `None`
# once that memory is freed.
#
# **When is the memory of the output freed?**
#
# - `"backward"`: During `loss.backward()`.
# - `"del"`: At `del loss`.
# - `"collect"`: At `gc.collect()`.
# - `"never"`: It is never freed.


# %% nbgrader={"grade": false, "grade_id": "case-ctx-lifetime", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_14_10():
    gc.disable()
    y = Exp.apply(torch.zeros(1000, requires_grad=True))
    loss, memory, alive_after = y.sum(), weakref.ref(y.untyped_storage()), {}
    del y
    loss.backward()
    alive_after["backward"] = memory() is not None
    del loss
    alive_after["del"] = memory() is not None
    gc.enable()
    gc.collect()
    alive_after["collect"] = memory() is not None
    print("still in memory after:", alive_after)


# %% nbgrader={"grade": false, "grade_id": "guess-ctx-lifetime", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_14_10 = "?"  # "backward", "del", "collect" or "never"
### BEGIN SOLUTION
guess_14_10 = "collect"
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "predict-ctx-lifetime", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_14_10, guess_14_10, question="ctx-output-freed")

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# The output holds its node, as its `grad_fn`. The node is `ctx`, and `ctx.y` holds the output. Objects that hold
# each other form a **cycle**. Backward does not break this cycle, and deleting your variables does not either.
#
# The garbage collector does break it. But it decides when to run by counting Python objects, not bytes. The
# outputs of many steps can pile up before it runs, so a GPU can run out of memory at a step that seems random.
# `peak_memory` does not show this fault, because it runs the collector after every epoch.
#
# With `ctx.save_for_backward(y)` there is no cycle, and backward frees the output.
#
# </details>

# %% [markdown]
# ### Case 14.11: a hook
#
# Yuki wants to watch a hidden layer during training. She uses a **forward hook**: a function that PyTorch calls
# with the layer's output, each time the layer runs. That output takes 1 MB. She keeps only its standard deviation,
# which is one number. Every step ends with a plain backward call.
#
# **How much more tensor memory is held after each step?**
#
# - `"nothing"`: No more than before.
# - `"activation"`: About 1 MB, the layer's whole output.
# - `"number"`: 4 bytes, for the one number that is added to the list.


# %% nbgrader={"grade": false, "grade_id": "case-hook-keeps-spread", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_14_11():
    model = nn.Sequential(nn.Linear(8, 250), nn.Tanh(), nn.Linear(250, 1))
    x, spreads = torch.randn(1000, 8), []
    model[1].register_forward_hook(lambda layer, inputs, output: spreads.append(output.std()))

    def steps():
        for step in range(4):
            model(x).mean().backward()
            yield

    held = peak_memory(steps(), device="cpu").held
    print("MB held after each step:", [round(size / 1e6, 1) for size in held])


# %% nbgrader={"grade": false, "grade_id": "guess-hook-keeps-spread", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_14_11 = "?"  # "nothing", "activation" or "number"
### BEGIN SOLUTION
guess_14_11 = "activation"
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "predict-hook-keeps-spread", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_14_11, guess_14_11, question="hook-memory")

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# A hook runs during the forward pass, so its operations are recorded. `output.std()` adds a side branch to the
# graph, and its node saves `output`. Backward starts at the loss and never visits that branch, so it does not
# free it. The list keeps one such branch for every step.
#
# Keeping `output.detach()` would take 1 MB a step too. It has no graph, but it is still the whole activation.
#
# **In a hook that only watches, keep a plain number:** `output.std().item()`. If the loss needs the output, keep
# only the newest one.
#
# </details>

# %% [markdown]
# Step through a small version of this program. Watch which nodes each backward call visits, and which it leaves
# alone. Then watch the saved bytes at the last line.


# %%
def a_watched_layer():
    layer, spreads = nn.Tanh(), []
    layer.register_forward_hook(lambda layer, inputs, output: spreads.append(output.std()))
    w = torch.linspace(-1, 1, 1000, requires_grad=True)
    for step in range(2):
        loss = layer(w).sum()
        loss.backward()
    spreads.clear()


replay(a_watched_layer)

# %% [markdown]
# ## Five repairs
#
# Each piece of code below has one or two of this lesson's faults, and nobody tells you which. Run its check first,
# and read the report. The usual rules hold for every loop: the right gradients at every step, no `retain_graph`,
# and memory that does not grow.

# %% [markdown]
# ### A variational autoencoder
#
# The encoder turns each input into a normal distribution, called `posterior`. A short **code** is drawn from it,
# and the decoder must rebuild the input from that code. `fit` measures how well it does. `penalty` measures how
# far the distribution is from a standard one. Every weight gets a `.grad`, but the codes never become useful.
#
# Keep this loss, and make the encoder learn from both terms. The decoder must still get a random draw. Draw once
# in each step, for the whole batch, after the encoder has run. (The check sets the random seed at that moment, so
# that it can repeat your draw.)


# %% nbgrader={"grade": false, "grade_id": "repair-noisy-codes", "locked": false, "schema_version": 3, "solution": true, "task": false} tags=["new-setting"]
def train(encoder, decoder, optimizer, batches):
    prior = Normal(0.0, 1.0)
    for inputs in batches:
        mean, log_spread = encoder(inputs).chunk(2, dim=1)
        posterior = Normal(mean, log_spread.exp())
        codes = posterior.sample()
        fit = mse_loss(decoder(codes), inputs)
        penalty = kl_divergence(posterior, prior).mean()
        loss = fit + 0.1 * penalty
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
### BEGIN SOLUTION
def train(encoder, decoder, optimizer, batches):
    prior = Normal(0.0, 1.0)
    for inputs in batches:
        mean, log_spread = encoder(inputs).chunk(2, dim=1)
        posterior = Normal(mean, log_spread.exp())
        codes = posterior.rsample()
        fit = mse_loss(decoder(codes), inputs)
        penalty = kl_divergence(posterior, prior).mean()
        loss = fit + 0.1 * penalty
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "check-noisy-codes", "locked": true, "points": 4, "schema_version": 3, "solution": false, "task": false}
check("noisy-codes", train)
### BEGIN HIDDEN TESTS
check("noisy-codes", train, seed=53, size=301, epochs=22, brief=True)
### END HIDDEN TESTS

# %%
hint("noisy-codes")  # if you are stuck: each run gives one more

# %% [markdown]
# ### A text classifier
#
# `embedding` is a table that gives a vector for each word (each **token**). It was trained before, and it is
# frozen. Three `blocks` and a `head` should learn to classify the texts, but the loss falls very slowly.
#
# Make all the blocks and the head learn. The embedding must stay frozen. Memory is short, so the activations
# inside at most two blocks may be in memory at the same time.


# %% nbgrader={"grade": false, "grade_id": "repair-frozen-embedding", "locked": false, "schema_version": 3, "solution": true, "task": false} tags=["new-setting"]
def train(embedding, blocks, head, optimizer, tokens, labels, epochs):
    for epoch in range(epochs):
        hidden = embedding(tokens).mean(dim=1)
        for block in blocks:
            hidden = checkpoint(block, hidden, use_reentrant=True)
        loss = cross_entropy(head(hidden), labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
### BEGIN SOLUTION
def train(embedding, blocks, head, optimizer, tokens, labels, epochs):
    for epoch in range(epochs):
        hidden = embedding(tokens).mean(dim=1)
        for block in blocks:
            hidden = checkpoint(block, hidden, use_reentrant=False)
        loss = cross_entropy(head(hidden), labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "check-frozen-embedding", "locked": true, "points": 4, "schema_version": 3, "solution": false, "task": false}
check("frozen-embedding", train)
### BEGIN HIDDEN TESTS
check("frozen-embedding", train, seed=47, size=289, epochs=21, brief=True)
### END HIDDEN TESTS

# %%
hint("frozen-embedding")  # if you are stuck: each run gives one more

# %% [markdown]
# ### Careful fine-tuning
#
# This loop goes on training a model on a little new data. So that the model does not forget what it knew, the
# loss has a second term: 0.1 times the squared distance between the weights and their starting values. After each
# step, the loop measures the error on held-out data, which it does not train on.
#
# Train on that loss for all the epochs. Return the weights that had the lowest held-out error, as a dictionary
# like `model.state_dict()`. Leave the model itself at its last weights.


# %% nbgrader={"grade": false, "grade_id": "repair-stay-near-the-start", "locked": false, "schema_version": 3, "solution": true, "task": false} tags=["new-setting"]
def train(model, optimizer, inputs, targets, held_out, held_out_targets, epochs):
    start = {weight: weight.detach() for weight in model.parameters()}
    best, lowest = None, float("inf")
    for epoch in range(epochs):
        distance = sum((weight - start[weight]).pow(2).sum() for weight in model.parameters())
        loss = mse_loss(model(inputs), targets) + 0.1 * distance
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        with torch.inference_mode():
            error = mse_loss(model(held_out), held_out_targets).item()
        if error < lowest:
            best, lowest = model.state_dict(), error
    return best
### BEGIN SOLUTION
def train(model, optimizer, inputs, targets, held_out, held_out_targets, epochs):
    start = {weight: weight.detach().clone() for weight in model.parameters()}
    best, lowest = None, float("inf")
    for epoch in range(epochs):
        distance = sum((weight - start[weight]).pow(2).sum() for weight in model.parameters())
        loss = mse_loss(model(inputs), targets) + 0.1 * distance
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        with torch.inference_mode():
            error = mse_loss(model(held_out), held_out_targets).item()
        if error < lowest:
            best = {name: weight.clone() for name, weight in model.state_dict().items()}
            lowest = error
    return best
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "check-stay-near-the-start", "locked": true, "points": 6, "schema_version": 3, "solution": false, "task": false}
check("stay-near-the-start", train)
### BEGIN HIDDEN TESTS
check("stay-near-the-start", train, seed=58, size=317, epochs=23, brief=True)
### END HIDDEN TESTS

# %%
hint("stay-near-the-start")  # if you are stuck: each run gives one more

# %% [markdown]
# ### Learning from a teacher's hidden layer
#
# The student learns from the labels (`fit`). Its hidden layer `student[1]` should also give the same output as the
# teacher's hidden layer `teacher[3]`, on the same batch (`match`). Two hooks catch those outputs.
#
# Train the student on the sum of both terms, with memory that does not grow. The teacher must end unchanged,
# still trainable, and with no `.grad`.


# %% nbgrader={"grade": false, "grade_id": "repair-match-hidden-layers", "locked": false, "schema_version": 3, "solution": true, "task": false} tags=["new-setting"]
def train(student, teacher, optimizer, batches):
    own, wanted = [], []
    hooks = [
        student[1].register_forward_hook(lambda layer, args, output: own.append(output)),
        teacher[3].register_forward_hook(lambda layer, args, output: wanted.append(output)),
    ]
    for inputs, labels in batches:
        with torch.inference_mode():
            teacher(inputs)
        fit = cross_entropy(student(inputs), labels)
        match = mse_loss(own[-1], wanted[-1])
        loss = fit + match
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    for hook in hooks:
        hook.remove()
### BEGIN SOLUTION
def train(student, teacher, optimizer, batches):
    own, wanted = [], []
    hooks = [
        student[1].register_forward_hook(lambda layer, args, output: own.append(output)),
        teacher[3].register_forward_hook(lambda layer, args, output: wanted.append(output)),
    ]
    for inputs, labels in batches:
        with torch.no_grad():
            teacher(inputs)
        fit = cross_entropy(student(inputs), labels)
        match = mse_loss(own.pop(), wanted.pop())
        loss = fit + match
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    for hook in hooks:
        hook.remove()
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "check-match-hidden-layers", "locked": true, "points": 6, "schema_version": 3, "solution": false, "task": false}
check("match-hidden-layers", train)
### BEGIN HIDDEN TESTS
check("match-hidden-layers", train, seed=62, size=293, epochs=24, brief=True)
### END HIDDEN TESTS

# %%
hint("match-hidden-layers")  # if you are stuck: each run gives one more

# %% [markdown]
# ### An operation for a library
#
# This one is not a loop. A search library has its own operation, which divides each row by its length. The
# formulas are right, and the library's tests pass. But users report wrong gradients, and high memory use.
#
# Keep the formulas, and make the operation behave like one of PyTorch's own:
#
# - If a user changes its input or output in place, backward gives the right gradient or raises the in-place error.
# - After a backward call with `retain_graph=True`, a second call works.
# - After a plain backward call, its node holds no tensor, even while the user keeps the loss.


# %% nbgrader={"grade": false, "grade_id": "repair-unit-length", "locked": false, "schema_version": 3, "solution": true, "task": false} tags=["new-setting"]
class UnitLength(torch.autograd.Function):
    @staticmethod
    def forward(ctx, rows):
        ctx.length = rows.norm(dim=1, keepdim=True)
        ctx.unit = rows / ctx.length
        return ctx.unit

    @staticmethod
    def backward(ctx, gradient):
        along = (gradient * ctx.unit).sum(dim=1, keepdim=True)
        return (gradient - along * ctx.unit) / ctx.length
### BEGIN SOLUTION
class UnitLength(torch.autograd.Function):
    @staticmethod
    def forward(ctx, rows):
        length = rows.norm(dim=1, keepdim=True)
        unit = rows / length
        ctx.save_for_backward(unit, length)
        return unit

    @staticmethod
    def backward(ctx, gradient):
        unit, length = ctx.saved_tensors
        along = (gradient * unit).sum(dim=1, keepdim=True)
        return (gradient - along * unit) / length
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "check-unit-length", "locked": true, "points": 5, "schema_version": 3, "solution": false, "task": false}
check("unit-length", UnitLength)
### BEGIN HIDDEN TESTS
check("unit-length", UnitLength, seed=71, brief=True)
### END HIDDEN TESTS

# %%
hint("unit-length")  # if you are stuck: each run gives one more

# %% [markdown]
# ## The rule to keep
#
# **A loop that runs is not yet a loop that is right.** Test a few steps of every new loop:
#
# | ask | how | finds |
# | --- | --- | --- |
# | Does every weight that should learn get a gradient? | List the weights whose `.grad` is `None`. | case 14.4 |
# | Does every term of the loss have a graph? | Print each term's `requires_grad`. | case 14.6 |
# | Does the plain version agree? | Run without `autocast`, `fused=True` or your own `Function`. | cases 14.1, 14.2, 14.9 |
# | Does a kept value stay the same? | Print it before and after a step. | case 14.3 |
# | Is memory flat? | Measure it after each step. | case 14.11 |
