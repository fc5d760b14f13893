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
# # 8. State across batches
#
# Hidden states, running statistics and buffers: carry the value forward, and leave the history behind.
#
# Your recurrent network reads a long signal in chunks, and takes a step after each. Its memory of the signal,
# the hidden state, has to pass from one chunk to the next.
#
# Guess `"success"` or `"error at step N"`, where N is the value of `step` when the case raises.

# %% nbgrader={"grade": false, "grade_id": "setup", "locked": true, "schema_version": 3, "solution": false, "task": false}
import torch
from torch import nn
from torch.nn.functional import mse_loss
from torchviz import make_dot

from autograder import check, explain, hint, peak_memory, predict, show

# %% [markdown]
# ## A hidden state
#
# A cell computes the next state from an input and the last state. Over several ticks the graph becomes a
# chain, and walking it is *backpropagation through time*.

# %%
w = torch.tensor(0.5, requires_grad=True)
state = torch.tensor(1.0)
for tick in range(3):
    state = torch.tanh(w * state)
show(make_dot(state, params={"w": w}))

# %% [markdown]
# ### Case 8.1
#
# Three chunks of five ticks each.


# %% nbgrader={"grade": false, "grade_id": "case-state-carried", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_8_1():
    cell = nn.RNNCell(2, 8)
    optimizer = torch.optim.SGD(cell.parameters(), lr=0.1)
    state = torch.zeros(4, 8)
    for step in range(3):
        for x in torch.randn(5, 4, 2):
            state = cell(x, state)
        optimizer.zero_grad()
        state.pow(2).mean().backward()
        optimizer.step()
        print(f"step {step} is done")


# %% nbgrader={"grade": false, "grade_id": "guess-state-carried", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_8_1 = "?"  # "success" or "error at step N"
### BEGIN SOLUTION
guess_8_1 = "error at step 1"
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "predict-state-carried", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_8_1, guess_8_1)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# The second chunk's chain starts at the first chunk's last node. Its walk does not stop at the chunk's edge,
# and runs on into spent nodes.
#
# </details>

# %% [markdown]
# The same in small: two chunks of one tick, after the first one's backward call.

# %%
w = torch.tensor(0.5, requires_grad=True)
first = torch.tanh(w * torch.tensor(1.0))
first.backward()
second = torch.tanh(w * first)
show({"chunk 0": first, "chunk 1": second})

# %% [markdown]
# ### Case 8.2
#
# With the flag that the error message advises.


# %% nbgrader={"grade": false, "grade_id": "case-state-retained", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_8_2():
    cell = nn.RNNCell(2, 8)
    optimizer = torch.optim.SGD(cell.parameters(), lr=0.1)
    state = torch.zeros(4, 8)
    for step in range(3):
        for x in torch.randn(5, 4, 2):
            state = cell(x, state)
        optimizer.zero_grad()
        state.pow(2).mean().backward(retain_graph=True)
        optimizer.step()
        print(f"step {step} is done")


# %% nbgrader={"grade": false, "grade_id": "guess-state-retained", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_8_2 = "?"  # "success" or "error at step N"
### BEGIN SOLUTION
guess_8_2 = "error at step 1"
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "predict-state-retained", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_8_2, guess_8_2)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# The first chunk's nodes saved the recurrent weight, and the step changed it in place. The flag has traded
# one error for the other.
#
# </details>

# %% [markdown]
# ### Case 8.3
#
# The same flag, for a state that fades by a fixed factor.


# %% nbgrader={"grade": false, "grade_id": "case-leaky-state-retained", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_8_3():
    layer = nn.Linear(2, 250)
    optimizer = torch.optim.SGD(layer.parameters(), lr=0.1)

    def chunks():
        state = torch.zeros(100, 250)
        for step in range(4):
            state = torch.tanh(0.9 * state + layer(torch.randn(100, 2)))
            optimizer.zero_grad()
            state.mean().backward(retain_graph=True)
            optimizer.step()
            yield

    print("bytes held after each chunk:", peak_memory(chunks(), device="cpu").held)


# %% nbgrader={"grade": false, "grade_id": "guess-leaky-state-retained", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_8_3 = "?"  # "success" or "error at step N"
### BEGIN SOLUTION
guess_8_3 = "success"
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "predict-leaky-state-retained", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_8_3, guess_8_3)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# No node here saves a weight, so no version check fails. Instead the chain never ends: memory grows, each
# walk is longer than the last, and it runs through activations that older weights computed.
#
# </details>

# %% [markdown]
# ## Repair the chunked loop
#
# The state's **value** must carry on from chunk to chunk. Gradients must reach back to the start of the
# chunk, and stop there. This is *truncated* backpropagation through time.


# %% nbgrader={"grade": false, "grade_id": "repair-carried-state", "locked": false, "schema_version": 3, "solution": true, "task": false} tags=["new-setting"]
def train(cell, head, optimizer, chunks, state):
    for xs, y in chunks:
        for x in xs:
            state = cell(x, state)
        loss = mse_loss(head(state), y)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
### BEGIN SOLUTION
def train(cell, head, optimizer, chunks, state):
    for xs, y in chunks:
        state = state.detach()
        for x in xs:
            state = cell(x, state)
        loss = mse_loss(head(state), y)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "check-carried-state", "locked": true, "points": 8, "schema_version": 3, "solution": false, "task": false}
check("carried-state", train)
### BEGIN HIDDEN TESTS
check("carried-state", train, seed=81, size=319, epochs=23, brief=True)
### END HIDDEN TESTS

# %%
hint("carried-state")  # if you are stuck: each run gives one more

# %% [markdown]
# ## A running statistic
#
# State need not look like state. Anything that is updated from a model's output is a candidate.

# %% [markdown]
# ### Case 8.4
#
# A running mean of the features, kept for the log.


# %% nbgrader={"grade": false, "grade_id": "case-running-mean-logged", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_8_4():
    encoder, mean = nn.Linear(4, 3), torch.zeros(3)
    for step in range(3):
        features = encoder(torch.randn(16, 4))
        mean = 0.9 * mean + 0.1 * features.mean(0)
        features.pow(2).mean().backward()
    print("mean.grad_fn:", mean.grad_fn.name())


# %% nbgrader={"grade": false, "grade_id": "guess-running-mean-logged", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_8_4 = "?"  # "success" or "error at step N"
### BEGIN SOLUTION
guess_8_4 = "success"
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "predict-running-mean-logged", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_8_4, guess_8_4)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# The mean is no part of the loss, so no walk enters its chain. The chain still grows with every batch, and
# keeps every batch's nodes alive.
#
# </details>

# %% [markdown]
# ### Case 8.5
#
# Now the mean centres the features.


# %% nbgrader={"grade": false, "grade_id": "case-running-mean-used", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_8_5():
    encoder, mean = nn.Linear(4, 3), torch.zeros(3)
    for step in range(3):
        features = encoder(torch.randn(16, 4))
        mean = 0.9 * mean + 0.1 * features.mean(0)
        (features - mean).pow(2).mean().backward()
    print("mean.grad_fn:", mean.grad_fn.name())


# %% nbgrader={"grade": false, "grade_id": "guess-running-mean-used", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_8_5 = "?"  # "success" or "error at step N"
### BEGIN SOLUTION
guess_8_5 = "error at step 1"
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "predict-running-mean-used", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_8_5, guess_8_5)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# The loss depends on the mean, and the mean on every earlier batch. It is a hidden state under another name.
#
# </details>

# %% [markdown]
# Repair it. Update the mean with each batch and then use it, as here, but treat it as a plain statistic: **no
# gradient** passes through it, and it keeps no old graph alive.


# %% nbgrader={"grade": false, "grade_id": "repair-running-mean", "locked": false, "schema_version": 3, "solution": true, "task": false} tags=["new-setting"]
def train(encoder, head, optimizer, batches, mean):
    for x, y in batches:
        features = encoder(x)
        mean = 0.9 * mean + 0.1 * features.mean(0)
        loss = mse_loss(head(features - mean), y)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
### BEGIN SOLUTION
def train(encoder, head, optimizer, batches, mean):
    for x, y in batches:
        features = encoder(x)
        mean = 0.9 * mean + 0.1 * features.detach().mean(0)
        loss = mse_loss(head(features - mean), y)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "check-running-mean", "locked": true, "points": 6, "schema_version": 3, "solution": false, "task": false}
check("running-mean", train)
### BEGIN HIDDEN TESTS
check("running-mean", train, seed=81, size=325, epochs=26, brief=True)
### END HIDDEN TESTS

# %%
hint("running-mean")  # if you are stuck: each run gives one more

# %% [markdown]
# ## A buffer
#
# An agent stores the log-probability of each action that it takes. Later it learns by raising those that were
# followed by a reward.

# %% [markdown]
# ### Case 8.6
#
# The agent acts at every step, and learns at every second one.


# %% nbgrader={"grade": false, "grade_id": "case-buffer-of-log-probs", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_8_6():
    policy, buffer = nn.Linear(4, 2), []
    for step in range(6):
        buffer.append(policy(torch.randn(4)).log_softmax(0)[0])
        if step % 2 == 1:
            (-torch.stack(buffer).mean()).backward()
            print(f"step {step}: learned from {len(buffer)} actions")


# %% nbgrader={"grade": false, "grade_id": "guess-buffer-of-log-probs", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_8_6 = "?"  # "success" or "error at step N"
### BEGIN SOLUTION
guess_8_6 = "error at step 3"
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "predict-buffer-of-log-probs", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_8_6, guess_8_6)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# Each entry has a graph of its own, and rightly keeps it until the first update, at step 1. At step 3 the
# buffer still holds those two spent entries.
#
# </details>

# %% [markdown]
# `explain` traces such a fault back to the line that built the spent part.

# %%
policy, buffer = nn.Linear(4, 2), []
with explain():
    for episode in range(3):
        buffer.append(policy(torch.randn(4)).log_softmax(0)[0])
        torch.stack(buffer).mean().backward()

# %% [markdown]
# Take one step for each episode, on that episode's moves alone, and keep no old graph alive. A move holds a
# batch of states, the actions taken in them, and their rewards.


# %% nbgrader={"grade": false, "grade_id": "repair-log-prob-buffer", "locked": false, "schema_version": 3, "solution": true, "task": false} tags=["new-setting"]
def train(policy, optimizer, episodes):
    log_probs, rewards = [], []
    for moves in episodes:
        for states, actions, reward in moves:
            choice = torch.distributions.Categorical(logits=policy(states))
            log_probs.append(choice.log_prob(actions))
            rewards.append(reward)
        loss = -(torch.stack(log_probs) * torch.stack(rewards)).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
### BEGIN SOLUTION
def train(policy, optimizer, episodes):
    for moves in episodes:
        log_probs, rewards = [], []
        for states, actions, reward in moves:
            choice = torch.distributions.Categorical(logits=policy(states))
            log_probs.append(choice.log_prob(actions))
            rewards.append(reward)
        loss = -(torch.stack(log_probs) * torch.stack(rewards)).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "check-log-prob-buffer", "locked": true, "points": 6, "schema_version": 3, "solution": false, "task": false}
check("log-prob-buffer", train)
### BEGIN HIDDEN TESTS
check("log-prob-buffer", train, seed=64, size=319, epochs=24, brief=True)
### END HIDDEN TESTS

# %%
hint("log-prob-buffer")  # if you are stuck: each run gives one more

# %% [markdown]
# ## The rule to keep
#
# **Values may cross an optimizer step; history should not.** Detach what carries on, and drop what has been
# used.
