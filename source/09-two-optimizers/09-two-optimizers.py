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
# # 9. Two optimizers
#
# Two losses in one loop: find the nodes that they share, and put the backward calls and the steps in a safe
# order.
#
# **After this lesson you can:**
#
# - tell whether two losses share a part of their graph;
# - decide when to add two losses, and when to keep them apart;
# - train two networks in one loop, each on its own loss alone.
#
# **You need** lessons 1 to 5: saved tensors, the in-place error, `detach`, and that backward adds to `.grad`.
# The three kinds of model are explained here.

# %% nbgrader={"grade": false, "grade_id": "setup", "locked": true, "schema_version": 3, "solution": false, "task": false}
import torch
from torch import nn
from torch.nn.functional import cross_entropy, mse_loss, softplus
from torchviz import make_dot

from autograder import check, explain, hint, predict, show

# %%
from autograder import ask, replay

# %% [markdown]
# ## The story
#
# A team has a network that finds where an object is in a photo. Now it should also say what the object is.
# They add a second output, a second loss and a second backward call.
#
# They know the rule from lesson 1, so they run the forward pass again in every step. Is that enough when
# there are two backward calls in one step?
#
# ## Two losses
#
# The first part of such a network is the **trunk**. It turns the input into **features**: numbers that are
# useful for both tasks. Each task has its own small last part, a **head**, which reads the features.
#
# For each case, guess `"success"` or `"error at step N"`. N is the value of `step` when the case raises. An
# `ask` cell has a second question, with no points. Run it to see the question, then replace its `"?"` and run
# it again.
#
# ### Case 9.1
#
# First, two heads with no trunk. They read the same features, and each loss has its own backward call.


# %% nbgrader={"grade": false, "grade_id": "case-heads-on-data", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_9_1():
    left, right = nn.Linear(4, 1), nn.Linear(4, 1)
    for step in range(3):
        features = torch.randn(16, 4).tanh()
        left(features).pow(2).mean().backward()
        right(features).pow(2).mean().backward()
        print(f"step {step} is done")


# %% nbgrader={"grade": false, "grade_id": "guess-heads-on-data", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_9_1 = "?"  # "success" or "error at step N"
### BEGIN SOLUTION
guess_9_1 = "success"
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "predict-heads-on-data", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_9_1, guess_9_1)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# The heads share a tensor, but they share no node. `features` is computed from plain data, so it does not
# require grad and has no graph.
#
# Each head's node saves `features` for itself. Freeing a node only makes that node let go of the tensor. The
# other head can still use it.
#
# </details>

# %% [markdown]
# ### Case 9.2
#
# Now a trunk computes the features, again in every step.


# %% nbgrader={"grade": false, "grade_id": "case-heads-on-trunk", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_9_2():
    trunk, left, right = nn.Linear(4, 4), nn.Linear(4, 1), nn.Linear(4, 1)
    for step in range(3):
        features = trunk(torch.randn(16, 4)).tanh()
        left(features).pow(2).mean().backward()
        right(features).pow(2).mean().backward()
        print(f"step {step} is done")


# %% nbgrader={"grade": false, "grade_id": "guess-heads-on-trunk", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_9_2 = "?"  # "success" or "error at step N"
### BEGIN SOLUTION
guess_9_2 = "error at step 0"
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "predict-heads-on-trunk", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_9_2, guess_9_2)

# %%
ask(case_9_2, "right-head-gradient", "?")

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# Both losses lead back through the trunk's nodes. The left call frees them, and then the right call needs
# them. The graph is new in every step, but it is used twice within one step.
#
# The right call fails only when it reaches the trunk. By then it has already filled the `.grad` of the right
# head. So after a failed backward call, clear the gradients before you try again.
#
# </details>

# %% [markdown]
# Here are two such losses, after the first backward call. The top of `right` is still live, but the nodes
# that it shares with `left` are freed.

# %%
trunk = nn.Linear(4, 2)
features = trunk(torch.randn(16, 4)).tanh()
left, right = features.pow(2).mean(), features.abs().mean()
left.backward()
show({"left": left, "right": right}, names={"trunk": trunk})

# %% [markdown]
# ## Repair the team's network
#
# `box_head` says where the object is, and `class_head` says what it is. Take one step in each epoch, on the
# gradient of the **sum** of the two losses. The trunk must learn from both, and may run only **once in each
# epoch**.


# %% nbgrader={"grade": false, "grade_id": "repair-two-heads", "locked": false, "schema_version": 3, "solution": true, "task": false} tags=["new-setting"]
def train(trunk, box_head, class_head, optimizer, images, boxes, labels, epochs):
    for epoch in range(epochs):
        optimizer.zero_grad()
        features = trunk(images)
        mse_loss(box_head(features), boxes).backward()
        cross_entropy(class_head(features), labels).backward()
        optimizer.step()
### BEGIN SOLUTION
def train(trunk, box_head, class_head, optimizer, images, boxes, labels, epochs):
    for epoch in range(epochs):
        optimizer.zero_grad()
        features = trunk(images)
        box_loss = mse_loss(box_head(features), boxes)
        class_loss = cross_entropy(class_head(features), labels)
        (box_loss + class_loss).backward()
        optimizer.step()
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "check-two-heads", "locked": true, "points": 4, "schema_version": 3, "solution": false, "task": false}
check("two-heads", train)
### BEGIN HIDDEN TESTS
check("two-heads", train, seed=25, size=323, epochs=23, brief=True)
### END HIDDEN TESTS

# %%
hint("two-heads")  # if you are stuck: each run gives one more

# %% [markdown]
# ## A GAN
#
# A **GAN**, or generative adversarial network, is two networks that compete:
#
# - The **generator** turns random numbers, called **noise**, into fake samples. (It is a network, and has
#   nothing to do with Python's generator functions.)
# - The **critic** gives each sample a score. It tries to score real samples high, and fakes low.
#
# The generator wants the opposite: a high score for its fakes. So the two losses must not be added, and each
# network has its own optimizer.
#
# `softplus(x)` is a smooth version of `max(0, x)`. The critic's loss, `softplus(score)`, is small when a
# fake's score is low. The generator's loss, `softplus(-score)`, is small when that score is high.


# %% nbgrader={"grade": false, "grade_id": "setup-players", "locked": true, "schema_version": 3, "solution": false, "task": false}
def players():
    generator, critic = nn.Linear(2, 3), nn.Linear(3, 1)
    optimizers = [torch.optim.SGD(net.parameters(), lr=0.1) for net in (generator, critic)]
    return generator, critic, *optimizers


# %% [markdown]
# ### Case 9.3
#
# To save time, a programmer computes the score once, and uses it in both losses. We leave out the real
# samples, to keep the code short.


# %% nbgrader={"grade": false, "grade_id": "case-gan-shared-score", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_9_3():
    generator, critic, generator_optimizer, critic_optimizer = players()
    for step in range(3):
        score = critic(generator(torch.randn(16, 2)))
        critic_optimizer.zero_grad()
        softplus(score).mean().backward()
        critic_optimizer.step()
        generator_optimizer.zero_grad()
        softplus(-score).mean().backward()
        generator_optimizer.step()


# %% nbgrader={"grade": false, "grade_id": "guess-gan-shared-score", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_9_3 = "?"  # "success" or "error at step N"
### BEGIN SOLUTION
guess_9_3 = "error at step 0"
### END SOLUTION

# %%
ask(case_9_3, "shared-score-ending", "?")  # write your guess above first: an answer runs the case

# %% nbgrader={"grade": true, "grade_id": "predict-gan-shared-score", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_9_3, guess_9_3)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# The critic's backward call goes through the critic and then through the generator, and frees both. The
# generator's call then needs the same nodes.
#
# It does not matter that `critic_optimizer` holds only the critic's weights. Backward follows the graph, and
# knows nothing about optimizers.
#
# </details>

# %% [markdown]
# ### Case 9.4
#
# The error message suggests `retain_graph=True`, so the programmer tries it.


# %% nbgrader={"grade": false, "grade_id": "case-gan-retained", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_9_4():
    generator, critic, generator_optimizer, critic_optimizer = players()
    for step in range(3):
        score = critic(generator(torch.randn(16, 2)))
        critic_optimizer.zero_grad()
        softplus(score).mean().backward(retain_graph=True)
        critic_optimizer.step()
        generator_optimizer.zero_grad()
        softplus(-score).mean().backward()
        generator_optimizer.step()


# %% nbgrader={"grade": false, "grade_id": "guess-gan-retained", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_9_4 = "?"  # "success" or "error at step N"
### BEGIN SOLUTION
guess_9_4 = "error at step 0"
### END SOLUTION

# %%
ask(case_9_4, "retained-score-ending", "?")  # write your guess above first: an answer runs the case

# %% nbgrader={"grade": true, "grade_id": "predict-gan-retained", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_9_4, guess_9_4)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# The same line raises, but with the in-place error. To send a gradient back to the generator, the critic's
# node needs the critic's weight, which it saved. `critic_optimizer.step()` has changed that weight in place.
#
# </details>

# %% [markdown]
# In this replay, each network is a single number. Watch the saved `critic` in the last multiplication. The
# first backward call keeps it, the step changes it, and the second backward call needs it.


# %%
def step_between():
    generator = torch.tensor(2.0, requires_grad=True)
    critic = torch.tensor(3.0, requires_grad=True)
    optimizer = torch.optim.SGD([critic], lr=0.1)
    score = critic * generator.tanh()
    score.backward(retain_graph=True)
    optimizer.step()
    (-score).backward()


replay(step_between)

# %% [markdown]
# ### Case 9.5
#
# The programmer moves both steps to the end.


# %% nbgrader={"grade": false, "grade_id": "case-gan-steps-last", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_9_5():
    generator, critic, generator_optimizer, critic_optimizer = players()
    for step in range(3):
        score = critic(generator(torch.randn(16, 2)))
        critic_optimizer.zero_grad()
        softplus(score).mean().backward(retain_graph=True)
        own = critic.bias.grad.item()
        generator_optimizer.zero_grad()
        softplus(-score).mean().backward()
        print(f"critic's own gradient {own:+.3f}; it steps on {critic.bias.grad.item():+.3f}")
        critic_optimizer.step()
        generator_optimizer.step()


# %% nbgrader={"grade": false, "grade_id": "guess-gan-steps-last", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_9_5 = "?"  # "success" or "error at step N"
### BEGIN SOLUTION
guess_9_5 = "success"
### END SOLUTION

# %%
ask(case_9_5, "critic-step-gradient", "?")  # write your guess above first: an answer runs the case

# %% nbgrader={"grade": true, "grade_id": "predict-gan-steps-last", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_9_5, guess_9_5)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# No weight changes before the last backward call, so nothing raises. But the generator's call also goes
# through the critic, and adds to the critic's `.grad`.
#
# So the critic steps on the sum of both gradients. Here that even changes the sign for its bias, so the step
# helps the generator. The error is gone, and the training is wrong.
#
# </details>

# %% [markdown]
# ## Repair the GAN
#
# For each batch:
#
# 1. The **critic steps first**, on its own loss alone.
# 2. Then the generator steps, on its own loss alone. Its fakes are scored by the **updated** critic.
#
# Both turns use that batch's `noise`. Keep the formulas of the two losses.


# %% nbgrader={"grade": false, "grade_id": "repair-gan-turns", "locked": false, "schema_version": 3, "solution": true, "task": false} tags=["new-setting"]
def train(generator, critic, generator_optimizer, critic_optimizer, batches):
    for real, noise in batches:
        fake = generator(noise)
        fake_score = critic(fake)

        critic_loss = softplus(-critic(real)).mean() + softplus(fake_score).mean()
        critic_optimizer.zero_grad()
        critic_loss.backward(retain_graph=True)
        critic_optimizer.step()

        generator_loss = softplus(-fake_score).mean()
        generator_optimizer.zero_grad()
        generator_loss.backward()
        generator_optimizer.step()
### BEGIN SOLUTION
def train(generator, critic, generator_optimizer, critic_optimizer, batches):
    for real, noise in batches:
        fake = generator(noise)

        critic_loss = softplus(-critic(real)).mean() + softplus(critic(fake.detach())).mean()
        critic_optimizer.zero_grad()
        critic_loss.backward()
        critic_optimizer.step()

        generator_loss = softplus(-critic(fake)).mean()
        generator_optimizer.zero_grad()
        generator_loss.backward()
        generator_optimizer.step()
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "check-gan-turns", "locked": true, "points": 9, "schema_version": 3, "solution": false, "task": false}
check("gan-turns", train)
### BEGIN HIDDEN TESTS
check("gan-turns", train, seed=44, size=315, epochs=26, brief=True)
### END HIDDEN TESTS

# %%
hint("gan-turns")  # if you are stuck: each run gives one more

# %% [markdown]
# ## An actor and a critic
#
# **Actor-critic** is a way to train a program that plays a game. It also has two networks. Both look at the
# **state**, which here means the current situation in the game.
#
# - The **actor** gives a probability to each action. As in lesson 8, the loss uses its logarithm,
#   `log_probs`.
# - The **critic** estimates the **return**: the total reward that will follow this state.
#
# The **advantage** is the real return minus the critic's estimate. If it is positive, the action went better
# than expected.
#
# The critic learns to make the advantage close to zero. The actor learns to make actions with a positive
# advantage more likely.
#
# ### Case 9.6
#
# The two networks share no layer, and neither is the input of the other.


# %% nbgrader={"grade": false, "grade_id": "case-advantage-shared", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_9_6():
    actor, critic = nn.Linear(4, 2), nn.Linear(4, 1)
    for step in range(3):
        states, returns = torch.randn(16, 4), torch.randn(16, 1)
        advantage = returns - critic(states)
        log_probs = actor(states).log_softmax(1)[:, :1]
        advantage.pow(2).mean().backward()
        (-log_probs * advantage).mean().backward()
        print(f"step {step} is done")


# %% nbgrader={"grade": false, "grade_id": "guess-advantage-shared", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_9_6 = "?"  # "success" or "error at step N"
### BEGIN SOLUTION
guess_9_6 = "error at step 0"
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "predict-advantage-shared", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_9_6, guess_9_6)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# The networks are separate, but their losses are not. `advantage` is computed from the critic's output, so it
# holds the critic's graph. The actor's loss uses `advantage` too.
#
# The first backward call frees the critic's nodes, and the second one reaches them.
#
# </details>

# %% [markdown]
# Draw an actor's loss, and look for the critic in its graph.

# %%
actor, critic = nn.Linear(4, 1, bias=False), nn.Linear(4, 1, bias=False)
states, returns = torch.randn(16, 4), torch.randn(16, 1)
actor_loss = (actor(states) * (returns - critic(states))).mean()
show(make_dot(actor_loss, params={"actor": actor.weight, "critic": critic.weight}))

# %% [markdown]
# `explain` watches the code in its block, and names the lines that cause the error.

# %%
with explain():
    advantage = returns - critic(states)
    advantage.pow(2).mean().backward()
    (actor(states) * advantage).mean().backward()

# %% [markdown]
# ## Repair the actor and the critic
#
# Each network takes one step for each batch, on its own loss alone. Either one may step first. Both losses
# use the advantage from **before** that batch's steps. `gather` picks the log-probability of the action that
# was taken.


# %% nbgrader={"grade": false, "grade_id": "repair-actor-critic", "locked": false, "schema_version": 3, "solution": true, "task": false} tags=["new-setting"]
def train(actor, critic, actor_optimizer, critic_optimizer, batches):
    for states, actions, returns in batches:
        advantage = returns - critic(states)
        log_probs = actor(states).log_softmax(1).gather(1, actions)

        critic_optimizer.zero_grad()
        advantage.pow(2).mean().backward()
        critic_optimizer.step()

        actor_optimizer.zero_grad()
        (-log_probs * advantage).mean().backward()
        actor_optimizer.step()
### BEGIN SOLUTION
def train(actor, critic, actor_optimizer, critic_optimizer, batches):
    for states, actions, returns in batches:
        advantage = returns - critic(states)
        log_probs = actor(states).log_softmax(1).gather(1, actions)

        critic_optimizer.zero_grad()
        advantage.pow(2).mean().backward()
        critic_optimizer.step()

        actor_optimizer.zero_grad()
        (-log_probs * advantage.detach()).mean().backward()
        actor_optimizer.step()
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "check-actor-critic", "locked": true, "points": 7, "schema_version": 3, "solution": false, "task": false}
check("actor-critic", train)
### BEGIN HIDDEN TESTS
check("actor-critic", train, seed=70, size=303, epochs=23, brief=True)
### END HIDDEN TESTS

# %%
hint("actor-critic")  # if you are stuck: each run gives one more

# %% [markdown]
# ## The rule to keep
#
# **If two losses work together, add them and call backward once. If they do not, give each its own graph.**
# Call backward on a graph before a step changes the weights that it saved.
