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
# Reusing an encoder's output: frozen features, learned features, and one deferred backward.
#
# The asker in a forum thread uses PPO, a method of reinforcement learning that trains on one batch for
# several epochs. An expensive **encoder** turns observations into features, and a cheap **head** estimates
# their value. The observations do not change, so why encode them again?
#
# Guess `"success"` or `"error at step N"`, where N is the value of `step` when the case raises.

# %% nbgrader={"grade": false, "grade_id": "setup", "locked": true, "schema_version": 3, "solution": false, "task": false}
import torch
from torch import nn
from torch.nn.functional import cross_entropy
from torchviz import make_dot

from autograder import check, hint, predict, show

# %% [markdown]
# The optimizer holds both parts. `distance` will tell us how far a tensor has moved.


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
# The thread has two listings of this loop, which differ only in their names.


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
# The head's part of the graph is new in each epoch. The encoder's part is built once, and step 0 spends it.
#
# </details>

# %% [markdown]
# Here is the second epoch's loss, just before its backward call.

# %%
model, optimizer, observations = agent()
features = model.encode(observations)
(model.value(features) - 1).pow(2).mean().backward()
loss = (model.value(features) - 1).pow(2).mean()
show(loss, names=model)

# %% [markdown]
# ### Case 4.2
#
# The asker writes that this flag solves the problem.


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
# `retain_graph=False` is what a plain `backward()` does already. Nothing has changed.
#
# </details>

# %% [markdown]
# ### Case 4.3
#
# Perhaps the asker meant `True`, which keeps the saved tensors.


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

# %% nbgrader={"grade": true, "grade_id": "predict-features-retain-true", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_4_3, guess_4_3)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# It runs, and it is wrong. The encoder moves at every step, but `features` keeps the values of step 0. The
# head is fitted to features that the encoder no longer gives, and the encoder never sees the effect of its
# own updates.
#
# </details>

# %% [markdown]
# ### Case 4.4
#
# The same, with a second layer in the encoder.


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

# %% nbgrader={"grade": true, "grade_id": "predict-features-retain-deep", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_4_4, guess_4_4)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# To pass a gradient down to the first layer, the second saves its own weight. `optimizer.step()` changes that
# weight in place, and the kept graph notices.
#
# A single layer escaped only because its input needs no gradient, so it saved the input alone.
#
# </details>

# %% [markdown]
# Compare what the two layers save. `mat1` is a layer's input, and `mat2` its weight.

# %%
model, optimizer, observations = agent(layers=2)
features = model.encode(observations)
show(make_dot(features, params=dict(model.named_parameters()), show_saved=True))

# %% [markdown]
# ## Should the encoder learn?
#
# The error cannot tell you that, and the repair depends on it.
#
# **First intent: no.** Only the head learns. `encode` must run once, and the encoder must not move.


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
hint("ppo-frozen-features")  # if you are stuck: each run gives one more

# %% [markdown]
# **Second intent: yes, at every epoch.** Both parts follow the true gradient of the loss.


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
hint("ppo-learned-features")  # if you are stuck: each run gives one more

# %% [markdown]
# ### Case 4.5
#
# The thread's closing advice. The optimizer still holds the encoder.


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

# %% nbgrader={"grade": true, "grade_id": "predict-features-no-grad", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_4_5, guess_4_5)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# The encoder's `.grad` stays `None`, and the optimizer skips such parameters. That serves the first intent.
# Under the second it is a silent fault: the encoder never learns.
#
# </details>

# %% [markdown]
# ### Case 4.6
#
# What the thread's first reply asks about.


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
# Every epoch has a graph of its own, from the present weights. The encoder learns, at the price of a forward
# and a backward pass each time.
#
# </details>

# %% [markdown]
# ## A backward pass in two halves
#
# The asker's last wish gets no answer in the thread: free the head's graph in each epoch, but keep the
# encoder's. The chain rule allows it, since a walk can stop at a tensor and be taken up from there later.

# %%
x = torch.tensor([1.0, 2.0], requires_grad=True)
middle = x * x

stand_in = middle.detach().requires_grad_()  # a leaf with the same value
(3 * stand_in).sum().backward()
print("first half: ", stand_in.grad, "and x.grad is", x.grad)

middle.backward(stand_in.grad)  # start from this gradient
print("second half:", x.grad, "which is 6x")

# %% [markdown]
# **Third intent: yes, but once.** `encode` runs once, and the head takes a step in every epoch. Then the
# encoder takes one step, on the **sum** of the gradients that the epochs' losses had for it.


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
hint("ppo-deferred-encoder")  # if you are stuck: each run gives one more

# %% [markdown]
# This is not the second intent made cheaper; it is another update. There the encoder takes a step in every
# epoch, and the head sees its new features. Here it takes one step, on gradients that were all taken at its
# starting weights.
#
# ## On your own: a catalogue
#
# A recommender embeds its whole catalogue with `item_tower`, which may run **once an epoch** at most. Each
# epoch ends in one step on the **sum** of its batches' losses, and both towers learn.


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
hint("catalogue-embeddings")  # if you are stuck: each run gives one more

# %% [markdown]
# ## The rule to keep
#
# **A graph is only true of the weights that built it.** Before you reuse a result across steps, ask whether
# the part that made it should learn.
#
# The cases come from the thread *Reuse the same tensor causes RuntimeError: Trying to backward through the
# graph a second time*.
