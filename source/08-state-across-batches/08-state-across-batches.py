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
# Hidden states, running means and buffers: pass the value on to the next batch, and leave its graph behind.
#
# **After this lesson you can:**
#
# - find the tensor that joins one batch's graph to the next;
# - train a recurrent network on a long signal, one piece at a time;
# - predict what `retain_graph=True` does in such a loop.
#
# **You need** lessons 1 to 5, and `peak_memory` from lesson 7. Recurrent networks are explained here.

# %% nbgrader={"grade": false, "grade_id": "setup", "locked": true, "schema_version": 3, "solution": false, "task": false}
import torch
from torch import nn
from torch.nn.functional import mse_loss
from torchviz import make_dot

from autograder import check, explain, hint, peak_memory, predict, show

# %%
from autograder import ask, replay

# %% [markdown]
# ## The story
#
# An engineer has a year of readings from a sensor, and wants a network to predict the next reading. One graph
# for the whole year would not fit in memory. So she cuts the signal into short pieces, called **chunks**, and
# takes an optimizer step after each one.
#
# The network should not forget everything at the end of a chunk. So she passes its memory on to the next
# chunk. What else does she pass on with it?
#
# ## A hidden state
#
# A **recurrent network** reads a signal one reading at a time. We call each of these moments a **tick**. The
# network keeps what it remembers in a tensor, the **hidden state**.
#
# At each tick, a small module called the **cell** computes the new state from the reading and the old state:
# `state = cell(x, state)`. It uses the same weights at every tick. Here is a very small cell, with one weight
# and no readings, after three ticks:

# %%
w = torch.tensor(0.5, requires_grad=True)
state = torch.tensor(1.0)
for tick in range(3):
    state = torch.tanh(w * state)
show(make_dot(state, params={"w": w}))

# %% [markdown]
# Each state is computed from the one before it, so the graph is a chain. Backward goes along the chain, from
# the last tick to the first. This is called **backpropagation through time**.
#
# For each case, guess `"success"` or `"error at step N"`. N is the value of `step` when the case raises. An
# `ask` cell has a second question, with no points. Run it to see the question, then replace its `"?"` and run
# it again.
#
# ### Case 8.1
#
# This is the engineer's loop, with three chunks of five ticks. `nn.RNNCell(2, 8)` is PyTorch's simplest cell.
# Each reading has 2 numbers, and the state has 8. The loop reads 4 signals at the same time.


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
# She passes on the graph as well as the value. At the end of chunk 0, `state` has a `grad_fn`, and chunk 1
# builds its chain on top of that node.
#
# Autograd knows nothing about chunks. The second backward call goes through chunk 1, and continues into chunk
# 0. The first call has already freed those nodes.
#
# </details>

# %% [markdown]
# This replay has two chunks of one tick each. Watch what `state` holds after the first backward call. Then
# see how far the second call gets.


# %%
def two_chunks():
    w = torch.tensor(0.5, requires_grad=True)
    state = torch.tensor(1.0)
    for chunk in range(2):
        state = torch.tanh(w * state)
        state.backward()


replay(two_chunks)

# %% [markdown]
# ### Case 8.2
#
# The error message suggests `retain_graph=True`, so the engineer tries it.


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

# %%
ask(case_8_2, "retained-cell-ending", "?")  # write your guess above first: an answer runs the case

# %% nbgrader={"grade": true, "grade_id": "predict-state-retained", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_8_2, guess_8_2)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# The flag keeps the saved tensors of chunk 0. One of them is the cell's weight, which multiplies the old
# state. Then `optimizer.step()` changes that weight in place.
#
# The second backward call still continues into chunk 0. It needs the old weight there, and finds that it has
# changed. The flag has only replaced one error with another.
#
# </details>

# %% [markdown]
# ### Case 8.3
#
# She keeps the flag, and tries a simpler cell. This one multiplies the old state by the constant 0.9, and not
# by a weight. One state takes 100 kB.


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

# %%
ask(case_8_3, "fading-state-memory", "?")  # write your guess above first: an answer runs the case

# %% nbgrader={"grade": true, "grade_id": "predict-leaky-state-retained", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_8_3, guess_8_3)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# No node here saves a weight. The layer's input needs no gradient, so the layer saves only that input. The
# optimizer changes nothing that was saved, and nothing raises.
#
# But the chain never ends. Memory grows with every chunk, and every backward call takes longer than the one
# before. Each call also uses saved tensors that were computed with older weights. This is worse than an
# error, because nothing warns you.
#
# </details>

# %% [markdown]
# ## Repair the loop over chunks
#
# Each chunk has readings `xs` and a target `y`. The `head` is a layer that turns the last state into a
# prediction. Take one step for each chunk, and start from the `state` that you are given.
#
# - The state's **value** must pass from each chunk to the next.
# - Gradients must go back through every tick of the chunk, and **stop at its start**.
#
# This is called **truncated** backpropagation through time. "Truncated" means "cut short".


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
# ## A running mean
#
# A tensor can be a state without having that name. Look for any variable whose new value is computed from its
# old value and a model's output.
#
# A **running mean** is an average that is updated with each batch. Here it keeps 90% of its old value, and
# takes 10% from the new batch. The `encoder` is a network that turns each input into a few numbers, its
# **features**.
#
# ### Case 8.4
#
# The running mean of the features is kept only to be printed.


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

# %%
ask(case_8_4, "logged-mean-reach", "?")  # write your guess above first: an answer runs the case

# %% nbgrader={"grade": true, "grade_id": "predict-running-mean-logged", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_8_4, guess_8_4)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# The loss does not use `mean`, so no backward call starts from it or goes through it. Nothing raises.
#
# But each new `mean` is computed from the old one. Its chain grows with every batch, and holds the encoder's
# nodes from all of them. It is a slow leak, like the total in case 7.2.
#
# </details>

# %% [markdown]
# ### Case 8.5
#
# Now the loss uses the mean: it is subtracted from the features.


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
# The loss depends on `mean`, and `mean` depends on every earlier batch. So the backward call of step 1 goes
# into the nodes of step 0, which are freed. This is case 8.1 again, and `mean` is the hidden state.
#
# </details>

# %% [markdown]
# Here is a small `mean` after two batches, just before the second backward call. Find the freed nodes, and
# the path that leads to them.

# %%
w, mean = torch.tensor(0.5, requires_grad=True), torch.tensor(0.0)
mean = mean + w.tanh()
mean.backward()
mean = mean + w.tanh()
show(mean)

# %% [markdown]
# ## Repair the running mean
#
# For each batch, first update the mean, then subtract it from the features, and take one step. The encoder
# and the head both learn.
#
# Treat the mean as a constant. **No gradient** may pass through it, not even for the current batch, and it
# must hold no old graph.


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
# An **agent** is a program that learns by trying actions, for example in a game. Its network, the **policy**,
# gives a probability to each possible action. After an action, the agent gets a **reward**: a number that
# says how good the result was.
#
# The agent stores the **log-probability** of each action that it takes, which is the logarithm of that
# probability. The list that stores them is called a **buffer**. Later, the agent learns from the buffer: it
# makes the actions with high rewards more likely.
#
# ### Case 8.6
#
# This agent acts in every step, and learns in every second step. To keep it short, it always takes action 0,
# and there are no rewards.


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
# Each entry has its own graph. It must keep that graph until the agent learns from it, so storing it is
# right.
#
# Step 1 learns from two entries, and frees their graphs. But they stay in the buffer. Step 3 uses all four
# entries, so its backward call reaches the two freed graphs.
#
# </details>

# %% [markdown]
# In a long program, it can be hard to find where the freed part came from. Put the code inside
# `with explain():`. It watches the run, and names the lines that caused the error.

# %%
policy, buffer = nn.Linear(4, 2), []
with explain():
    for episode in range(3):
        buffer.append(policy(torch.randn(4)).log_softmax(0)[0])
        torch.stack(buffer).mean().backward()

# %% [markdown]
# ## Repair the buffer
#
# An **episode** is one whole game, and it has several moves. Each move holds a batch of `states` (what the
# agent saw), the `actions` that it took, and their `reward`. `Categorical` turns the policy's output into
# probabilities.
#
# Take one step for each episode. Its loss must use all the moves of that episode, and no others. Keep no
# graph from older episodes.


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
# **A value may continue past an optimizer step, but its graph should not.** Detach the tensors that you pass
# on, and remove the ones that you have used.
