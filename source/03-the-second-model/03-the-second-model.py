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
# **After this lesson you can** use a model in a loss without training it, choose the right tool for that, and
# say when `retain_graph` and `create_graph` make memory grow.
#
# **You need** lessons 1 and 2: what a backward pass frees, how `.grad` adds up, and the two errors.

# %% nbgrader={"grade": false, "grade_id": "setup", "locked": true, "schema_version": 3, "solution": false, "task": false}
import torch
from torch import nn
from torchviz import make_dot

from autograder import check, explain, hint, peak_memory, predict, show

# %%
from autograder import ask, replay

# %% [markdown]
# ## A student and a teacher
#
# A programmer has two networks. The first one, the **student**, is being trained. The second one, the
# **teacher**, only supplies a term of the student's loss. The teacher must not change now, so it is not in
# the optimizer. But the programmer wants to train it later.
#
# Every case starts from `classroom()`. It returns the two networks, an optimizer that holds only the
# student's parameters, and some data. The optimizer is Adam, a popular alternative to SGD. `grad_norm` gives
# the size of the gradient in a model's first layer, or `None` if there is no gradient.
#
# Guess `"success"` or `"error at step N"`. N is the value of `step` when the case raises an error.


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
# In the first version, both models run in every epoch. `.pow(2).mean()` is the mean of the squares.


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

# %%
ask(case_3_1, "teachers-gradient", "?")  # write your guess above first: an answer runs the case

# %% nbgrader={"grade": true, "grade_id": "predict-teacher-in-loop", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_3_1, guess_3_1)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# Each epoch has a whole new graph, so there is no error. But the teacher's gradient grows.
#
# `backward()` knows nothing about optimizers. It reaches every leaf in the graph that requires grad, and that
# includes the teacher's weights. `optimizer.zero_grad()` clears only the student's gradients. So the
# teacher's gradients add up, and could spoil its first step when it is trained later.
#
# </details>

# %% [markdown]
# ### Case 3.2
#
# The teacher's output is the same in every epoch. To save time, the programmer computes it once.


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

# %%
ask(case_3_2, "teacher-after-backward", "?")

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# `extra` is more than numbers: its `grad_fn` leads into the teacher's graph. Every epoch's loss is built on
# `extra`, so all epochs share that part of the graph. Step 0 walks it and frees its saved tensors. Step 1
# needs them again.
#
# The programmer thought that the teacher's *parameters* had been freed. They are still there. Only the nodes
# lost what they had saved.
#
# </details>

# %% [markdown]
# Here are the losses of two epochs, after the first one's backward call. Each model has one layer, to keep
# the picture small. Find the part that both losses share.

# %%
student, teacher, inputs = nn.Linear(4, 1), nn.Linear(4, 1), torch.randn(100, 4)
extra = teacher(inputs)
first = (extra - student(inputs)).pow(2).mean()
first.backward()
second = (extra - student(inputs)).pow(2).mean()
show({"epoch 0": first, "epoch 1": second}, names={"student": student, "teacher": teacher})

# %% [markdown]
# In this replay, each model is a single number. Watch the node of `extra`. The nodes of the loss are replaced
# in the second epoch, but that node stays.


# %%
def shared_teacher():
    student = torch.tensor(1.0, requires_grad=True)
    teacher = torch.tensor(2.0, requires_grad=True)
    extra = teacher * 3
    for epoch in range(2):
        loss = (extra - student) ** 2
        loss.backward()


replay(shared_teacher)

# %% [markdown]
# ## Three tools
#
# PyTorch has three ways to keep a gradient away from a tensor:
#
# - `y.detach()` returns a tensor with the same values as `y`, and no graph.
# - `with torch.no_grad():` turns recording off for a block of code.
# - `w.requires_grad_(False)` **freezes** the leaf `w`: it no longer requires grad. A model has this method
#   too, for all of its parameters. `requires_grad_(True)` makes them **trainable** again.
#
# Try them on `y = w * x`, where both `w` and `x` require grad. Which tool still leaves a path from `y` to
# `x`?

# %%
w = torch.tensor(2.0, requires_grad=True)
x = torch.tensor(3.0, requires_grad=True)

y = (w * x).detach()
print("detach:  y.requires_grad is", y.requires_grad)

with torch.no_grad():
    y = w * x
print("no_grad: y.requires_grad is", y.requires_grad)

w.requires_grad_(False)
y = w * x
print("frozen:  y.requires_grad is", y.requires_grad)
show(make_dot(y, params={"x": x}))

# %% [markdown]
# ## Repair the student's loop
#
# Train the student on the same loss, with one step in each epoch. At the end, the teacher must be as it was
# at the start: the same weights, still trainable, and with no `.grad`.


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
hint("teacher-outside-loop")  # if you need help: each run gives one more hint

# %% [markdown]
# ## Two flags
#
# The programmer did not start with those tools, but with two flags of `backward()`. The next two cases
# measure what the flags do to memory.
#
# Each case puts its loop in a function with `yield`, which pauses the function after every epoch.
# `peak_memory` runs that loop. Its `.held` lists how many bytes of tensors exist at each pause.

# %% [markdown]
# ### Case 3.3
#
# `retain_graph=True` tells `backward()` not to free the saved tensors. The programmer reports that with this
# flag, memory grew very large after many epochs. Does this loop do that?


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

# %%
ask(case_3_3, "teacher-memory-retain", "?")  # write your guess above first: an answer runs the case

# %% nbgrader={"grade": true, "grade_id": "predict-teacher-retain-graph", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_3_3, guess_3_3)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# Memory is **flat**: it is the same after every epoch. A graph exists only while something holds it. When the
# name `loss` gets a new tensor, nothing holds the old loss, so its nodes and their saved tensors are deleted.
# Only the one teacher graph stays. This loop alone cannot explain the programmer's report. Lesson 7 shows
# loops that can.
#
# The flag has other costs. Saved tensors live longer, which can raise the **peak**, the most memory in use at
# one time. Also, every epoch walks the teacher's graph, and adds to a gradient that nobody wants.
#
# </details>

# %% [markdown]
# ### Case 3.4
#
# `create_graph=True` tells autograd to record the backward pass too, so that a gradient can be differentiated
# again. Lesson 5 needs that. The flag also turns on `retain_graph`.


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

# %%
ask(case_3_4, "teacher-memory-create", "?")  # write your guess above first: an answer runs the case

# %% nbgrader={"grade": true, "grade_id": "predict-teacher-create-graph", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_3_4, guess_3_4)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# This loop does grow. The teacher's `.grad` is never cleared, and now each addition to it is recorded. So
# `.grad` has a graph of its own, which leads to the graph of every epoch so far. None of them can be deleted.
#
# </details>

# %% [markdown]
# ## Which tool?
#
# Now try the three tools on the teacher. Remember that the programmer wants to train it later.

# %% [markdown]
# ### Case 3.5
#
# First, `detach`.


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
# The teacher's graph is recorded, and then deleted at once, because nothing holds it. For the loss, `extra`
# is a constant. No walk reaches the teacher, so its `.grad` stays `None`.
#
# </details>

# %% [markdown]
# ### Case 3.6
#
# Next, freezing.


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

# %%
ask(case_3_6, "gradients-after-freezing", "?")

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# An operation is recorded only if at least one of its inputs requires grad. The frozen weights do not, and
# `inputs` does not, so `extra` has no graph. The student's weights do require grad, so the loss still has a
# graph.
#
# </details>

# %% [markdown]
# ### Case 3.7
#
# Last, `no_grad`. The second loop is the programmer's later task: a backward pass through the teacher.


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
# `no_grad` acts on a block of code, and does not change the model. After the block, the teacher's operations
# are recorded as usual. This solved the programmer's problem: no error, no growing memory, and a teacher that
# can still learn.
#
# </details>

# %% [markdown]
# ### Case 3.8
#
# The same later task, but with the teacher from case 3.6.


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

# %%
ask(case_3_8, "teachers-later-task", "?")  # write your guess above first: an answer runs the case

# %% nbgrader={"grade": true, "grade_id": "predict-teacher-frozen-then-trained", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_3_8, guess_3_8)

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# Freezing lasts until you undo it. Nothing in this loss requires grad, so there is no graph to walk. This is
# a third error, different from the two in lesson 2.
#
# | tool | acts on | lasts | passes a gradient to the model's input |
# | :-- | :-- | :-- | :-- |
# | `.detach()` | one result | for that result | no |
# | `no_grad()` | a block of code | for the block | no |
# | `requires_grad_(False)` | parameters | until you undo it | yes |
#
# </details>

# %% [markdown]
# In your own code, you may not know which line causes an error. Put the loop inside `with explain():`. It
# watches the loop, and reports the cause and its line.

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
# A model called `painter` turns sketches into pictures. You have borrowed a second model, `judge`, which
# rates pictures. Train the painter so that its pictures get the same ratings as the real `photos`. The
# formula of the loss is right.
#
# Only the painter learns. At the end, the judge must have the same weights, be trainable, and have no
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
hint("borrowed-judge")  # if you need help: each run gives one more hint

# %% [markdown]
# ## The rule to keep
#
# **Backward follows the graph, not the optimizer.** If you need only a model's output, do not record it. If a
# gradient must pass through the model, freeze the model.
#
# The story comes from the forum thread *Understanding create_graph=True and autograd free graph*.
