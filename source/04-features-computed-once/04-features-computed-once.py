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
# # 4. Features computed once
#
# Reusing an encoder's output: frozen features, learned features, and a backward pass in two halves.
#
# **After this lesson you can** decide whether a result may be used again after an optimizer step, and split
# one backward pass into two parts.
#
# **You need** lessons 1 to 3: the two errors, `detach`, `no_grad` and `retain_graph`.

# %% nbgrader={"grade": false, "grade_id": "setup", "locked": true, "schema_version": 3, "solution": false, "task": false}
import torch
from torch import nn
from torch.nn.functional import cross_entropy
from torchviz import make_dot

from autograder import check, hint, predict, show

# %%
from autograder import ask, replay

# %% [markdown]
# ## An encoder that is slow
#
# A programmer trains an agent, a program that learns from rewards. The method, called PPO, trains on the same
# batch for several epochs. You need to know nothing else about it.
#
# The model has two parts. The **encoder** turns observations (what the agent sees) into **features**, a list
# of numbers that describes them. The **head** turns the features into a value: how good the situation is. The
# head is small, but the real encoder is large and slow. The observations are the same in every epoch. So why
# run the encoder more than once?
#
# A class that inherits from `nn.Module` is a model. The layers that it stores as attributes are its parts.
# `agent()` returns a small version of this model, an optimizer that holds **both** parts, and a batch. In the
# cases, the right value is always 1. `distance` measures how far apart two tensors are.
#
# Guess `"success"` or `"error at step N"`. N is the value of `step` when the case raises an error.


# %% nbgrader={"grade": false, "grade_id": "setup-model", "locked": true, "schema_version": 3, "solution": false, "task": false}
class Critic(nn.Module):
    def __init__(self, layers):
        super().__init__()
        self.encoder = nn.Sequential(*(nn.Linear(3, 3) for _ in range(layers)))
        self.head = nn.Linear(3, 1)

    def encode(self, observations):
        return self.encoder(observations)

    def value(self, features):
        return self.head(features)


def agent(layers=1):
    model = Critic(layers)
    return model, torch.optim.Adam(model.parameters(), lr=0.01), torch.rand(4, 3)


def distance(a, b):
    return f"{(a - b).norm():.3f}"


# %% [markdown]
# ### Case 4.1
#
# The programmer computes the features once, before the loop.


# %% nbgrader={"grade": false, "grade_id": "case-features-before-loop", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_4_1():
    model, optimizer, observations = agent()
    features = model.encode(observations)
    for step in range(10):
        loss = (model.value(features) - 1).pow(2).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        print(f"step {step} is done")


# %% nbgrader={"grade": false, "grade_id": "guess-features-before-loop", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_4_1 = "?"  # "success" or "error at step N"
### BEGIN SOLUTION
guess_4_1 = "error at step 1"
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "predict-features-before-loop", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_4_1, guess_4_1)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# The head's part of the graph is new in each epoch. The encoder's part is built only once. Step 0 frees its
# saved tensors, and step 1 needs them again.
#
# </details>

# %% [markdown]
# Here is the second epoch's loss, just before its backward call. Find the place where the new nodes meet the
# old ones.

# %%
model, optimizer, observations = agent()
features = model.encode(observations)
(model.value(features) - 1).pow(2).mean().backward()
loss = (model.value(features) - 1).pow(2).mean()
show(loss, names=model)

# %% [markdown]
# ### Case 4.2
#
# The programmer reports that `retain_graph=False` solves the problem. Test that claim.


# %% nbgrader={"grade": false, "grade_id": "case-features-retain-false", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_4_2():
    model, optimizer, observations = agent()
    features = model.encode(observations)
    for step in range(10):
        loss = (model.value(features) - 1).pow(2).mean()
        optimizer.zero_grad()
        loss.backward(retain_graph=False)
        optimizer.step()
        print(f"step {step} is done")


# %% nbgrader={"grade": false, "grade_id": "guess-features-retain-false", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_4_2 = "?"  # "success" or "error at step N"
### BEGIN SOLUTION
guess_4_2 = "error at step 1"
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "predict-features-retain-false", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_4_2, guess_4_2)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# A plain `backward()` already uses `retain_graph=False`. This is the same program as case 4.1.
#
# </details>

# %% [markdown]
# ### Case 4.3
#
# Perhaps the programmer meant `True`, which keeps the saved tensors. The last line compares the stored
# `features` with the features that the encoder gives after training.


# %% nbgrader={"grade": false, "grade_id": "case-features-retain-true", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_4_3():
    model, optimizer, observations = agent()
    features = model.encode(observations)
    for step in range(10):
        loss = (model.value(features) - 1).pow(2).mean()
        optimizer.zero_grad()
        loss.backward(retain_graph=True)
        optimizer.step()
    print("stored features to present ones:", distance(features, model.encode(observations)))


# %% nbgrader={"grade": false, "grade_id": "guess-features-retain-true", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_4_3 = "?"  # "success" or "error at step N"
### BEGIN SOLUTION
guess_4_3 = "success"
### END SOLUTION

# %%
ask(case_4_3, "features-after-training", "?")  # write your guess above first: an answer runs the case

# %% nbgrader={"grade": true, "grade_id": "predict-features-retain-true", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_4_3, guess_4_3)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# There is no error, but the training is wrong. The encoder's weights move at every step, while `features`
# keeps the values from before the loop. We call such a result **stale**: it was computed from weights that
# have changed since.
#
# The head learns from features that the encoder no longer gives. And the loss never shows the effect of the
# encoder's steps, so nothing tells the encoder when it has moved too far.
#
# </details>

# %% [markdown]
# ### Case 4.4
#
# The same loop, with a second layer in the encoder.


# %% nbgrader={"grade": false, "grade_id": "case-features-retain-deep", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_4_4():
    model, optimizer, observations = agent(layers=2)
    features = model.encode(observations)
    for step in range(10):
        loss = (model.value(features) - 1).pow(2).mean()
        optimizer.zero_grad()
        loss.backward(retain_graph=True)
        optimizer.step()
        print(f"step {step} is done")


# %% nbgrader={"grade": false, "grade_id": "guess-features-retain-deep", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_4_4 = "?"  # "success" or "error at step N"
### BEGIN SOLUTION
guess_4_4 = "error at step 1"
### END SOLUTION

# %%
ask(case_4_4, "two-layer-encoder", "?")  # write your guess above first: an answer runs the case

# %% nbgrader={"grade": true, "grade_id": "predict-features-retain-deep", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_4_4, guess_4_4)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# To pass a gradient on to the first layer, the second layer needs its own weight, so its node saves that
# weight. `optimizer.step()` changes the weight in place, and its version goes up. In step 1, the node finds
# the new version and raises the in-place error of lesson 2.
#
# With one layer there was no error. That layer's input needs no gradient, so its node did not save the
# weight.
#
# Do not rely on this error to warn you. `Adam(..., fused=True)` is a faster form of the optimizer, and it
# changes the weights without increasing their versions. With it, this case runs to the end, and the gradients
# are wrong. Lesson 14 returns to this.
#
# </details>

# %% [markdown]
# Compare what the two layers save. `mat1` is a layer's input, and `mat2` is its weight.

# %%
model, optimizer, observations = agent(layers=2)
features = model.encode(observations)
show(make_dot(features, params=dict(model.named_parameters()), show_saved=True))

# %% [markdown]
# In this replay, each layer is one number. Watch the saved weight `second`. The first backward call keeps it.
# Which line makes it useless?


# %%
def step_under_a_kept_graph():
    first = torch.tensor(2.0, requires_grad=True)
    second = torch.tensor(3.0, requires_grad=True)
    optimizer = torch.optim.SGD([first, second], lr=0.1)
    hidden = first * 5
    features = second * hidden
    features.backward(retain_graph=True)
    optimizer.step()
    features.backward()


replay(step_under_a_kept_graph)

# %% [markdown]
# ## Should the encoder learn?
#
# No error message can answer this question. You must decide, and each answer has a different repair.
#
# **First goal: the encoder does not learn.** The head takes one step in each epoch. `encode` runs only once,
# and the encoder's weights must not change.


# %% nbgrader={"grade": false, "grade_id": "repair-ppo-frozen-features", "locked": false, "schema_version": 3, "solution": true, "task": false}
def train(model, optimizer, observations, target, epochs):
    features = model.encode(observations)
    for epoch in range(epochs):
        loss = (model.value(features) - target).pow(2).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
### BEGIN SOLUTION
def train(model, optimizer, observations, target, epochs):
    features = model.encode(observations).detach()
    for epoch in range(epochs):
        loss = (model.value(features) - target).pow(2).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "check-ppo-frozen-features", "locked": true, "points": 3, "schema_version": 3, "solution": false, "task": false}
check("ppo-frozen-features", train)
### BEGIN HIDDEN TESTS
check("ppo-frozen-features", train, seed=86, size=333, epochs=23, brief=True)
### END HIDDEN TESTS

# %%
hint("ppo-frozen-features")  # if you need help: each run gives one more hint

# %% [markdown]
# **Second goal: the encoder learns in every epoch.** Each step updates both parts. It uses the gradient of
# the loss at the weights that they have in that epoch.


# %% nbgrader={"grade": false, "grade_id": "repair-ppo-learned-features", "locked": false, "schema_version": 3, "solution": true, "task": false}
def train(model, optimizer, observations, target, epochs):
    features = model.encode(observations)
    for epoch in range(epochs):
        loss = (model.value(features) - target).pow(2).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
### BEGIN SOLUTION
def train(model, optimizer, observations, target, epochs):
    for epoch in range(epochs):
        features = model.encode(observations)
        loss = (model.value(features) - target).pow(2).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "check-ppo-learned-features", "locked": true, "points": 3, "schema_version": 3, "solution": false, "task": false}
check("ppo-learned-features", train)
### BEGIN HIDDEN TESTS
check("ppo-learned-features", train, seed=68, size=337, epochs=26, brief=True)
### END HIDDEN TESTS

# %%
hint("ppo-learned-features")  # if you need help: each run gives one more hint

# %% [markdown]
# ### Case 4.5
#
# The programmer was advised to compute the features under `no_grad`. The optimizer still holds both parts.


# %% nbgrader={"grade": false, "grade_id": "case-features-no-grad", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_4_5():
    model, optimizer, observations = agent(layers=2)
    start = model.encoder[0].weight.detach().clone()
    with torch.no_grad():
        features = model.encode(observations)
    for step in range(10):
        loss = (model.value(features) - 1).pow(2).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    print("the encoder moved by", distance(model.encoder[0].weight, start))


# %% nbgrader={"grade": false, "grade_id": "guess-features-no-grad", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_4_5 = "?"  # "success" or "error at step N"
### BEGIN SOLUTION
guess_4_5 = "success"
### END SOLUTION

# %%
ask(case_4_5, "learning-under-no-grad", "?")  # write your guess above first: an answer runs the case

# %% nbgrader={"grade": true, "grade_id": "predict-features-no-grad", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_4_5, guess_4_5)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# `features` has no graph, so no walk reaches the encoder. Its `.grad` stays `None`, and the optimizer skips
# such parameters.
#
# That is right for the first goal. For the second goal it is a fault that raises no error: the encoder never
# learns.
#
# </details>

# %% [markdown]
# ### Case 4.6
#
# The encoder runs inside the loop.


# %% nbgrader={"grade": false, "grade_id": "case-features-recomputed", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_4_6():
    model, optimizer, observations = agent(layers=2)
    start = model.encoder[0].weight.detach().clone()
    for step in range(10):
        loss = (model.value(model.encode(observations)) - 1).pow(2).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    print("the encoder moved by", distance(model.encoder[0].weight, start))


# %% nbgrader={"grade": false, "grade_id": "guess-features-recomputed", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_4_6 = "?"  # "success" or "error at step N"
### BEGIN SOLUTION
guess_4_6 = "success"
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "predict-features-recomputed", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_4_6, guess_4_6)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# Every epoch has its own graph, made from the current weights, so the encoder learns. The cost is a forward
# and a backward pass through the slow encoder in every epoch.
#
# </details>

# %% [markdown]
# ## A backward pass in two halves
#
# The programmer has one more wish: free the head's graph in each epoch, but keep the encoder's graph. The
# chain rule makes this possible. A walk can stop at a tensor, and a second walk can continue from there
# later:
#
# 1. Make a **stand-in** for the tensor: a new leaf with the same values. Compute the loss from the stand-in.
# 2. Call `backward()` on the loss. The walk ends at the stand-in, and fills its `.grad`.
# 3. Call `backward(gradient)` on the original tensor. This starts a walk there, with the gradient that you
#    give it.
#
# Here the loss is the sum of $3x^2$, so the gradient should be $6x$.

# %%
x = torch.tensor([1.0, 2.0], requires_grad=True)
middle = x * x

stand_in = middle.detach().requires_grad_()
(3 * stand_in).sum().backward()
print("first half: ", stand_in.grad, "and x.grad is", x.grad)

middle.backward(stand_in.grad)
print("second half:", x.grad)

# %% [markdown]
# The replay shows two separate graphs. Watch the node of `middle`: it keeps its saved tensors during the
# first walk, and loses them only in the second.


# %%
def two_halves():
    x = torch.tensor(2.0, requires_grad=True)
    middle = x * x
    stand_in = middle.detach().requires_grad_()
    loss = 3 * stand_in
    loss.backward()
    middle.backward(stand_in.grad)


replay(two_halves)

# %% [markdown]
# **Third goal: the encoder learns once, at the end.** `encode` runs only once, and the head takes one step in
# each epoch. After the last epoch, the encoder takes one step. That step uses the **sum** of the gradients
# that all the epochs' losses have for the encoder.


# %% nbgrader={"grade": false, "grade_id": "repair-ppo-deferred-encoder", "locked": false, "schema_version": 3, "solution": true, "task": false}
def train(model, head_optimizer, encoder_optimizer, observations, target, epochs):
    features = model.encode(observations)
    encoder_optimizer.zero_grad()
    for epoch in range(epochs):
        loss = (model.value(features) - target).pow(2).mean()
        head_optimizer.zero_grad()
        loss.backward()
        head_optimizer.step()
    encoder_optimizer.step()
### BEGIN SOLUTION
def train(model, head_optimizer, encoder_optimizer, observations, target, epochs):
    features = model.encode(observations)
    stand_in = features.detach().requires_grad_()
    encoder_optimizer.zero_grad()
    for epoch in range(epochs):
        loss = (model.value(stand_in) - target).pow(2).mean()
        head_optimizer.zero_grad()
        loss.backward()
        head_optimizer.step()
    features.backward(stand_in.grad)
    encoder_optimizer.step()
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "check-ppo-deferred-encoder", "locked": true, "points": 6, "schema_version": 3, "solution": false, "task": false}
check("ppo-deferred-encoder", train)
### BEGIN HIDDEN TESTS
check("ppo-deferred-encoder", train, seed=43, size=333, epochs=25, brief=True)
### END HIDDEN TESTS

# %%
hint("ppo-deferred-encoder")  # if you need help: each run gives one more hint

# %% [markdown]
# The third goal is not a faster way to reach the second one. It gives different weights. With the second
# goal, the encoder takes a step in every epoch, and the head sees the new features. With the third, the
# encoder takes one step, and all of its gradients come from its starting weights.
#
# ## On your own: a catalogue
#
# An online shop recommends items to its users with two networks, called towers. `item_tower` turns each item
# into an **embedding**, a short list of features. `user_tower` does the same for each user. A user's score
# for an item is computed from the two embeddings.
#
# The catalogue of items is large, so `item_tower` may run only **once in each epoch**. Each epoch ends with
# one step, on the gradient of the **sum** of its batches' losses. Both towers must learn.


# %% nbgrader={"grade": false, "grade_id": "repair-catalogue-embeddings", "locked": false, "schema_version": 3, "solution": true, "task": false} tags=["new-setting"]
def train(item_tower, user_tower, optimizer, items, batches, epochs):
    for epoch in range(epochs):
        optimizer.zero_grad()
        embeddings = item_tower(items)
        for users, chosen in batches:
            scores = user_tower(users) @ embeddings.T
            cross_entropy(scores, chosen).backward()
        optimizer.step()
### BEGIN SOLUTION
def train(item_tower, user_tower, optimizer, items, batches, epochs):
    for epoch in range(epochs):
        optimizer.zero_grad()
        embeddings = item_tower(items)
        stand_in = embeddings.detach().requires_grad_()
        for users, chosen in batches:
            scores = user_tower(users) @ stand_in.T
            cross_entropy(scores, chosen).backward()
        embeddings.backward(stand_in.grad)
        optimizer.step()
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "check-catalogue-embeddings", "locked": true, "points": 19, "schema_version": 3, "solution": false, "task": false}
check("catalogue-embeddings", train)
### BEGIN HIDDEN TESTS
check("catalogue-embeddings", train, seed=85, size=325, epochs=23, brief=True)
### END HIDDEN TESTS

# %%
hint("catalogue-embeddings")  # if you need help: each run gives one more hint

# %% [markdown]
# ## The rule to keep
#
# **A result and its graph are right only for the weights that made them.** Before you use a result again
# after a step, ask whether the part that made it should learn.
#
# The story comes from the forum thread *Reuse the same tensor causes RuntimeError: Trying to backward through
# the graph a second time*.
