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
# # 3. The second model
#
# `detach`, `no_grad` and freezing: three ways to keep a model out of a backward pass, and how they differ.
#
# In the thread *Understanding create_graph=True and autograd free graph*, one model is trained while a second
# supplies a term of the loss. We call them the student and the teacher. The teacher is not in the optimizer,
# but the asker wants to train it later.
#
# Guess `"success"` or `"error at step N"`, where N is the value of `step` when the case raises.

# %% nbgrader={"grade": false, "grade_id": "setup", "locked": true, "schema_version": 3, "solution": false, "task": false}
import torch
from torch import nn
from torchviz import make_dot

from autograder import check, explain, hint, peak_memory, predict, show

# %% [markdown]
# Every case starts from two small networks of the thread's sizes, and an optimizer that holds the student
# alone.


# %% nbgrader={"grade": false, "grade_id": "setup-models", "locked": true, "schema_version": 3, "solution": false, "task": false}
def classroom():
    student = nn.Sequential(nn.Linear(4, 20), nn.Linear(20, 1))
    teacher = nn.Sequential(nn.Linear(4, 20), nn.Linear(20, 1))
    optimizer = torch.optim.Adam(student.parameters(), lr=1e-3)
    return student, teacher, optimizer, torch.randn(100, 4), torch.randn(100, 1)


def grad_norm(model):
    grad = model[0].weight.grad
    return None if grad is None else round(grad.norm().item(), 2)


# %% [markdown]
# ### Case 3.1
#
# Both models run in every epoch.


# %% nbgrader={"grade": false, "grade_id": "case-teacher-in-loop", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_3_1():
    student, teacher, optimizer, inputs, labels = classroom()
    for step in range(3):
        extra = teacher(inputs)
        loss = (extra - labels - student(inputs)).pow(2).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        print(f"gradient norms: student {grad_norm(student)}, teacher {grad_norm(teacher)}")


# %% nbgrader={"grade": false, "grade_id": "guess-teacher-in-loop", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_3_1 = "?"  # "success" or "error at step N"
### BEGIN SOLUTION
guess_3_1 = "success"
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "predict-teacher-in-loop", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_3_1, guess_3_1)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# Each epoch has a whole new graph. But see the teacher's gradient grow: `backward()` knows nothing of
# optimizers, and reaches every leaf that requires grad. `optimizer.zero_grad()` clears only the student's, so
# the teacher's pile up unseen.
#
# </details>

# %% [markdown]
# ### Case 3.2
#
# The teacher's output never changes, so the asker computes it once.


# %% nbgrader={"grade": false, "grade_id": "case-teacher-before-loop", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_3_2():
    student, teacher, optimizer, inputs, labels = classroom()
    extra = teacher(inputs)
    for step in range(3):
        loss = (extra - labels - student(inputs)).pow(2).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        print(f"gradient norms: student {grad_norm(student)}, teacher {grad_norm(teacher)}")


# %% nbgrader={"grade": false, "grade_id": "guess-teacher-before-loop", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_3_2 = "?"  # "success" or "error at step N"
### BEGIN SOLUTION
guess_3_2 = "error at step 1"
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "predict-teacher-before-loop", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_3_2, guess_3_2)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# `extra` carries the teacher's graph, and every epoch's loss is built on top of it. Step 0 walks that shared
# part and frees it. The teacher's *parameters* are not freed, as the asker feared: only what its nodes had
# saved.
#
# </details>

# %% [markdown]
# Here are two epochs' losses after the first one's backward call, with one-layer models to keep the picture
# small. Find the part that they share.

# %%
student, teacher, inputs = nn.Linear(4, 1), nn.Linear(4, 1), torch.randn(100, 4)
extra = teacher(inputs)
first = (extra - student(inputs)).pow(2).mean()
first.backward()
second = (extra - student(inputs)).pow(2).mean()
show({"epoch 0": first, "epoch 1": second}, names={"student": student, "teacher": teacher})

# %% [markdown]
# ## Three tools
#
# Each keeps a gradient from going somewhere. Try them on `y = w * x`, where both `w` and `x` require grad.

# %%
w = torch.tensor(2.0, requires_grad=True)
x = torch.tensor(3.0, requires_grad=True)

y = (w * x).detach()  # the same value, without its history
print("detach:  y.requires_grad is", y.requires_grad)

with torch.no_grad():  # nothing in this block is recorded
    y = w * x
print("no_grad: y.requires_grad is", y.requires_grad)

w.requires_grad_(False)  # freezing; a whole module has this method too
y = w * x
print("frozen:  y.requires_grad is", y.requires_grad)
show(make_dot(y, params={"x": x}))

# %% [markdown]
# ## Repair the student's loop
#
# Train the student on the same loss. The teacher must end as it began: unchanged, trainable, and with no
# `.grad`.


# %% nbgrader={"grade": false, "grade_id": "repair-teacher-outside-loop", "locked": false, "schema_version": 3, "solution": true, "task": false}
def train(student, teacher, optimizer, inputs, labels, epochs):
    extra = teacher(inputs)
    for epoch in range(epochs):
        loss = (extra - labels - student(inputs)).pow(2).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
### BEGIN SOLUTION
def train(student, teacher, optimizer, inputs, labels, epochs):
    with torch.no_grad():
        wanted = teacher(inputs) - labels
    for epoch in range(epochs):
        loss = (wanted - student(inputs)).pow(2).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "check-teacher-outside-loop", "locked": true, "points": 5, "schema_version": 3, "solution": false, "task": false}
check("teacher-outside-loop", train)
### BEGIN HIDDEN TESTS
check("teacher-outside-loop", train, seed=78, size=311, epochs=24, brief=True)
### END HIDDEN TESTS

# %%
hint("teacher-outside-loop")  # if you are stuck: each run gives one more

# %% [markdown]
# ## What the thread tried
#
# The next two cases measure memory. `peak_memory` runs a loop that yields after each epoch, and `.held` lists
# the bytes of tensors alive at those moments. For each case, also decide whether they will grow.

# %% [markdown]
# ### Case 3.3
#
# `retain_graph=True` tells backward to free nothing. The asker reports that memory explodes.


# %% nbgrader={"grade": false, "grade_id": "case-teacher-retain-graph", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_3_3():
    student, teacher, optimizer, inputs, labels = classroom()
    extra = teacher(inputs)

    def epochs():
        for step in range(10):
            loss = (extra - labels - student(inputs)).pow(2).mean()
            optimizer.zero_grad()
            loss.backward(retain_graph=True)
            optimizer.step()
            yield

    held = peak_memory(epochs(), device="cpu").held
    print("growth in the last epoch:", held[-1] - held[-2], "bytes")
    print("teacher's gradient norm:", grad_norm(teacher))


# %% nbgrader={"grade": false, "grade_id": "guess-teacher-retain-graph", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_3_3 = "?"  # "success" or "error at step N"
### BEGIN SOLUTION
guess_3_3 = "success"
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "predict-teacher-retain-graph", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_3_3, guess_3_3)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# With the posted code, memory is **flat**. Each epoch's own nodes go when `loss` is rebound, and only the one
# teacher graph stays.
#
# The flag has other costs. Saved tensors live longer, which can raise the peak. Every epoch walks the teacher
# for nothing, and leaves it more stray gradient.
#
# </details>

# %% [markdown]
# ### Case 3.4
#
# `create_graph=True` records the backward pass itself, so that a gradient can be differentiated. It turns on
# `retain_graph` too.


# %% nbgrader={"grade": false, "grade_id": "case-teacher-create-graph", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_3_4():
    student, teacher, optimizer, inputs, labels = classroom()
    extra = teacher(inputs)

    def epochs():
        for step in range(10):
            loss = (extra - labels - student(inputs)).pow(2).mean()
            optimizer.zero_grad()
            loss.backward(create_graph=True)
            optimizer.step()
            yield

    held = peak_memory(epochs(), device="cpu").held
    print("growth in the last epoch:", held[-1] - held[-2], "bytes")
    print("teacher's gradient has a graph:", teacher[0].weight.grad.grad_fn is not None)


# %% nbgrader={"grade": false, "grade_id": "guess-teacher-create-graph", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_3_4 = "?"  # "success" or "error at step N"
### BEGIN SOLUTION
guess_3_4 = "success"
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "predict-teacher-create-graph", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_3_4, guess_3_4)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# This one does grow. The teacher's `.grad` is never cleared, and is now a recorded sum that leads back to
# every epoch's graph.
#
# </details>

# %% [markdown]
# ### Case 3.5
#
# The thread's prose says that its second listing uses `create_graph`. This is what that listing really does.


# %% nbgrader={"grade": false, "grade_id": "case-teacher-detached", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_3_5():
    student, teacher, optimizer, inputs, labels = classroom()
    extra = teacher(inputs).detach()
    for step in range(3):
        loss = (extra - labels - student(inputs)).pow(2).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    print(f"gradient norms: student {grad_norm(student)}, teacher {grad_norm(teacher)}")


# %% nbgrader={"grade": false, "grade_id": "guess-teacher-detached", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_3_5 = "?"  # "success" or "error at step N"
### BEGIN SOLUTION
guess_3_5 = "success"
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "predict-teacher-detached", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_3_5, guess_3_5)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# The teacher's graph is built, and dropped at once. The loss sees a constant, so no walk reaches the teacher.
#
# </details>

# %% [markdown]
# ### Case 3.6
#
# One of two suggestions in the reply.


# %% nbgrader={"grade": false, "grade_id": "case-teacher-frozen", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_3_6():
    student, teacher, optimizer, inputs, labels = classroom()
    teacher.requires_grad_(False)
    extra = teacher(inputs)
    for step in range(3):
        loss = (extra - labels - student(inputs)).pow(2).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    print("extra.requires_grad:", extra.requires_grad)


# %% nbgrader={"grade": false, "grade_id": "guess-teacher-frozen", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_3_6 = "?"  # "success" or "error at step N"
### BEGIN SOLUTION
guess_3_6 = "success"
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "predict-teacher-frozen", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_3_6, guess_3_6)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# An operation is recorded only if one of its inputs requires grad. Neither the frozen weights nor `inputs`
# do, so `extra` has no graph.
#
# </details>

# %% [markdown]
# ### Case 3.7
#
# The other suggestion. Then the asker's next task: backward through the teacher.


# %% nbgrader={"grade": false, "grade_id": "case-teacher-no-grad", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_3_7():
    student, teacher, optimizer, inputs, labels = classroom()
    with torch.no_grad():
        extra = teacher(inputs)
    for step in range(3):
        loss = (extra - labels - student(inputs)).pow(2).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    for step in range(3):
        teacher.zero_grad()
        (teacher(inputs) - labels).pow(2).mean().backward()
    print("teacher's gradient norm:", grad_norm(teacher))


# %% nbgrader={"grade": false, "grade_id": "guess-teacher-no-grad", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_3_7 = "?"  # "success" or "error at step N"
### BEGIN SOLUTION
guess_3_7 = "success"
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "predict-teacher-no-grad", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_3_7, guess_3_7)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# `no_grad` acts on a block of code, not on a model. After the block, the teacher records graphs as ever. This
# is what the asker needed.
#
# </details>

# %% [markdown]
# ### Case 3.8
#
# The same next task, after the set-up of case 3.6.


# %% nbgrader={"grade": false, "grade_id": "case-teacher-frozen-then-trained", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_3_8():
    student, teacher, optimizer, inputs, labels = classroom()
    teacher.requires_grad_(False)
    for step in range(3):
        teacher.zero_grad()
        (teacher(inputs) - labels).pow(2).mean().backward()
    print("teacher's gradient norm:", grad_norm(teacher))


# %% nbgrader={"grade": false, "grade_id": "guess-teacher-frozen-then-trained", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_3_8 = "?"  # "success" or "error at step N"
### BEGIN SOLUTION
guess_3_8 = "error at step 0"
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "predict-teacher-frozen-then-trained", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_3_8, guess_3_8)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# Freezing lasts until it is undone. Nothing in this loss requires grad, so there is no graph to walk.
#
# | tool | acts on | lasts | passes a gradient to the model's input |
# | :-- | :-- | :-- | :-- |
# | `.detach()` | one result | for that result | no |
# | `no_grad()` | a block of code | for the block | no |
# | `requires_grad_(False)` | parameters | until undone | yes |
#
# </details>

# %% [markdown]
# In your own code you will not know which line to suspect. Put the loop inside `with explain():`, and it
# tells you.

# %%
student, teacher, optimizer, inputs, labels = classroom()
with explain():
    extra = teacher(inputs)
    for epoch in range(3):
        loss = (extra - labels - student(inputs)).pow(2).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()

# %% [markdown]
# ## On your own: a borrowed judge
#
# A `painter` turns sketches into pictures. A colleague's `judge` should rate them as it rates the real
# photos, and the painter learns from the difference. Hand the judge back unchanged, trainable, and with no
# `.grad`.


# %% nbgrader={"grade": false, "grade_id": "repair-borrowed-judge", "locked": false, "schema_version": 3, "solution": true, "task": false} tags=["new-setting"]
def train(painter, judge, optimizer, sketches, photos, epochs):
    wanted = judge(photos)
    for epoch in range(epochs):
        rating = judge(painter(sketches))
        loss = (rating - wanted).pow(2).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
### BEGIN SOLUTION
def train(painter, judge, optimizer, sketches, photos, epochs):
    judge.requires_grad_(False)
    wanted = judge(photos)
    for epoch in range(epochs):
        rating = judge(painter(sketches))
        loss = (rating - wanted).pow(2).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    judge.requires_grad_(True)
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "check-borrowed-judge", "locked": true, "points": 15, "schema_version": 3, "solution": false, "task": false}
check("borrowed-judge", train)
### BEGIN HIDDEN TESTS
check("borrowed-judge", train, seed=23, size=329, epochs=23, brief=True)
### END HIDDEN TESTS

# %%
hint("borrowed-judge")  # if you are stuck: each run gives one more

# %% [markdown]
# ## The rule to keep
#
# **Backward follows the graph, not the optimizer.** If you want only a model's output, record nothing. If a
# gradient must pass through the model, freeze it.
