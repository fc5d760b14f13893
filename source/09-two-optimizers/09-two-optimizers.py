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
# Two losses on one trunk, a GAN and an actor-critic: who shares a graph, and who steps when.
#
# With two losses there are two backward calls, and often an optimizer step between them. Whether that works
# depends on what their graphs share.
#
# Guess `"success"` or `"error at step N"`, where N is the value of `step` when the case raises.

# %% nbgrader={"grade": false, "grade_id": "setup", "locked": true, "schema_version": 3, "solution": false, "task": false}
import torch
from torch import nn
from torch.nn.functional import cross_entropy, mse_loss, softplus
from torchviz import make_dot

from autograder import check, explain, hint, predict, show

# %% [markdown]
# ## Two losses

# %% [markdown]
# ### Case 9.1
#
# Two heads read the same batch, and each loss has its own backward call.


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
# The heads share a tensor, but no node: nothing that made `features` requires grad. Each head's node has its
# own reference to that tensor.
#
# </details>

# %% [markdown]
# ### Case 9.2
#
# Now a trunk makes the features, anew in each step.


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

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# Both walks pass through the trunk's nodes. A graph can be fresh in every step, and still be walked twice
# within one.
#
# </details>

# %% [markdown]
# Here are two such losses, between the two calls.

# %%
trunk = nn.Linear(4, 2)
features = trunk(torch.randn(16, 4)).tanh()
left, right = features.pow(2).mean(), features.abs().mean()
left.backward()
show({"left": left, "right": right}, names={"trunk": trunk})

# %% [markdown]
# Repair this detector. The trunk runs **once an epoch**, and each step is on the **sum** of the two losses.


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
# A generator makes fakes, and a critic scores them. The critic wants that score low and the generator wants
# it high, so the two losses must not be added. `softplus` is a smooth `max(0, x)`.


# %% nbgrader={"grade": false, "grade_id": "setup-players", "locked": true, "schema_version": 3, "solution": false, "task": false}
def players():
    generator, critic = nn.Linear(2, 3), nn.Linear(3, 1)
    optimizers = [torch.optim.SGD(net.parameters(), lr=0.1) for net in (generator, critic)]
    return generator, critic, *optimizers


# %% [markdown]
# ### Case 9.3
#
# One score serves both players. We leave out the real samples, to keep it short.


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

# %% nbgrader={"grade": true, "grade_id": "predict-gan-shared-score", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_9_3, guess_9_3)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# The critic's call walked through both networks, and freed both. It makes no difference that
# `critic_optimizer` holds only one of them.
#
# </details>

# %% [markdown]
# ### Case 9.4
#
# With the flag that the error message advises.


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

# %% nbgrader={"grade": true, "grade_id": "predict-gan-retained", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_9_4, guess_9_4)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# The same line raises, with the other error. The way to the generator leads through the critic's saved
# weight, and the critic's step has changed it.
#
# </details>

# %% [markdown]
# See the weight that the kept graph had saved, after the critic's step.

# %%
generator, critic, generator_optimizer, critic_optimizer = players()
score = critic(generator(torch.randn(16, 2))).mean()
score.backward(retain_graph=True)
critic_optimizer.step()
show(score, names={"generator": generator, "critic": critic})

# %% [markdown]
# ### Case 9.5
#
# Now both steps come at the end.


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

# %% nbgrader={"grade": true, "grade_id": "predict-gan-steps-last", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_9_5, guess_9_5)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# No weight changes before the last walk, so it runs. But the generator's call also adds to the critic's
# `.grad`, and the critic then steps partly in its opponent's direction.
#
# </details>

# %% [markdown]
# Repair the GAN. For each batch the **critic steps first**, on its own loss alone. Then the generator steps,
# on its own loss alone, against the **updated** critic.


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
# Here the critic estimates the return, the reward to come. The *advantage* is the real return minus that
# estimate. The critic learns to shrink it, and the actor learns to favour the actions where it is high.

# %% [markdown]
# ### Case 9.6
#
# Two networks, and neither feeds the other.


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
# The networks are separate, but the losses are not. `advantage` brings the critic's graph into the actor's
# loss.
#
# </details>

# %% [markdown]
# Draw the actor's loss, and look for the critic in it. Then let `explain` name the lines.

# %%
actor, critic = nn.Linear(4, 1, bias=False), nn.Linear(4, 1, bias=False)
states, returns = torch.randn(16, 4), torch.randn(16, 1)
actor_loss = (actor(states) * (returns - critic(states))).mean()
show(make_dot(actor_loss, params={"actor": actor.weight, "critic": critic.weight}))

# %%
with explain():
    advantage = returns - critic(states)
    advantage.pow(2).mean().backward()
    (actor(states) * advantage).mean().backward()

# %% [markdown]
# Each network takes one step a batch, on its own loss alone, in either order. Both losses use the advantage
# from **before** that batch's steps.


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
# **Add up losses that cooperate. Give each of the others a graph of its own**, and walk it before a step
# changes the weights that it saved.
