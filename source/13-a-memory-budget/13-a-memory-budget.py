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
# # 13. A memory budget
#
# Measure where a model's memory goes, then get the same gradients with a fraction of that memory.
#
# After this lesson you will be able to:
#
# - split the memory of a training step into its four parts, and say which part is the largest;
# - lower the peak in four ways, and say when each way does not help.
#
# The lesson assumes that you know what a node saves and what backward frees (lesson 2), `torch.no_grad()`
# (lesson 3), and `peak_memory` (lesson 7). You do not need to know how attention or convolution works. The
# largest cell needs about 500 MB of free memory.

# %% nbgrader={"grade": false, "grade_id": "setup", "locked": true, "schema_version": 3, "solution": false, "task": false}
import matplotlib.pyplot as plt
import torch
from torch import nn
from torch.nn.functional import cross_entropy, mse_loss
from torch.utils.checkpoint import checkpoint

from autograder import check, choose_device, hint, peak_memory, predict, replay, show

# %% [markdown]
# ## Where the memory goes
#
# Mina's model has 10 MB of weights, so she expects it to fit anywhere. But her very first training step stops
# with "out of memory". This is not a leak, as in lesson 7: nothing has had time to grow. One step simply
# needs more memory than she has.
#
# A training step keeps four kinds of tensors:
#
# | part | what it is | made by |
# | :-- | :-- | :-- |
# | weights | The model's parameters. | Building the model |
# | saved tensors | What the graph keeps for backward. Most are **activations**: the outputs of the layers. | The forward pass |
# | gradients | The `.grad` of each parameter. | `backward()` |
# | optimizer state | What the optimizer remembers between steps. Adam keeps two running averages for each weight. | The first `step()` |
#
# `peak_memory` runs a generator, and takes a reading at each `yield`. Its `.held` lists the bytes in use at
# each `yield`. Its `.peaks` lists the most bytes in use at any moment since the `yield` before. Tensors that
# existed before the call are not counted. So if we yield after each stage of a step, the differences give the
# four parts.


# %% nbgrader={"grade": false, "grade_id": "setup-parts", "locked": true, "schema_version": 3, "solution": false, "task": false}
def memory_parts(build_model, inputs):
    """The MB that each part takes in one training step."""

    def stages():
        model = build_model().to(inputs.device)
        optimizer = torch.optim.Adam(model.parameters())
        yield
        loss = model(inputs).pow(2).mean()
        yield
        loss.backward()
        yield
        optimizer.step()
        yield

    built, forward, backward, stepped = (size / 1e6 for size in peak_memory(stages(), inputs.device).held)
    return {
        "weights": built,
        "gradients": backward - built,  # backward has freed the saved tensors
        "optimizer state": stepped - backward,
        "saved tensors": forward - built,
    }


# %% [markdown]
# Here are three models. Mina's is the first.
#
# - **Attention**, as in a language model. The input is a batch of sequences of **tokens** (words, or parts of
#   words). Each block computes a score for every pair of tokens, and uses the scores to mix the tokens.
# - **Convolution**, as in an image model. Each layer applies the same few weights at every pixel.
# - **Wide linear layers**: many weights, and a small batch.
#
# You can skip the details. Only the sizes matter here.


# %%
class AttentionBlock(nn.Module):
    def __init__(self, width=128, heads=4):
        super().__init__()
        self.heads = heads
        self.project = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.merge = nn.Linear(width, width)
        self.mlp = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.ReLU(), nn.Linear(4 * width, width)
        )

    def forward(self, x):
        query, key, value = self.project(x).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        scores = (query / query.shape[-1] ** 0.5) @ key.mT  # one for every pair of tokens
        x = x + self.merge((scores.softmax(-1) @ value).transpose(1, 2).flatten(2))
        return x + self.mlp(x)


def attention():
    return nn.Sequential(*(AttentionBlock() for _ in range(12)))


def convolution():
    blocks = ((nn.Conv2d(n, 16, 3, padding=1), nn.BatchNorm2d(16), nn.ReLU()) for n in [3] + 11 * [16])
    return nn.Sequential(*(layer for block in blocks for layer in block))


def wide_linear():
    return nn.Sequential(*(layer for _ in range(6) for layer in (nn.Linear(1500, 1500), nn.ReLU())))


# %%
device = choose_device()  # CUDA if there is a GPU
tokens = torch.randn(8, 256, 128, device=device)  # 8 sequences of 256 tokens
models = {
    "attention": memory_parts(attention, tokens),
    "convolution": memory_parts(convolution, torch.randn(8, 3, 128, 128, device=device)),  # 8 images
    "wide linear": memory_parts(wide_linear, torch.randn(32, 1500, device=device)),  # 32 rows
}

print(f"{f'MB on {device}':16}", *(f"{name:>12}" for name in models))
for part in models["attention"]:
    print(f"{part:16}", *(f"{parts[part]:12.1f}" for parts in models.values()))

# %%
_, axes = plt.subplots(figsize=(7, 2.4), layout="constrained")
left = torch.zeros(len(models))
for part in models["attention"]:
    sizes = torch.tensor([parts[part] for parts in models.values()])
    axes.barh(list(models), sizes, left=left, label=part)
    left = left + sizes
axes.set(xlabel=f"MB on {device}")
axes.invert_yaxis()
axes.legend(ncols=4, loc="lower center", bbox_to_anchor=(0.5, 1), frameon=False)
plt.show()

# %% [markdown]
# The gradients are as large as the weights, and Adam's state is twice as large. So with Adam, these three
# parts together take four times the size of the weights. In the wide linear model, that is nearly everything.
# The methods of this lesson cannot help such a model much.
#
# In the other two models, the saved tensors are by far the largest part. That is Mina's problem, and it is
# the part that we will make smaller. (The length of a whole bar is not exactly the peak. Backward frees saved
# tensors while it makes gradients, and operations also make temporary tensors.)

# %% [markdown]
# The predictions in this lesson use a small model on the CPU, and one more meter. Each prediction is a
# question with a few possible answers. Replace `"?"` with one of the words.


# %% nbgrader={"grade": false, "grade_id": "setup-meter", "locked": true, "schema_version": 3, "solution": false, "task": false}
def layers(depth=8):
    return nn.Sequential(*(layer for _ in range(depth) for layer in (nn.Linear(50, 50), nn.Tanh())))


def held_and_peak(compute_loss, device="cpu"):
    """The MB held after the forward pass, and the peak MB over forward and backward."""

    def stages():
        loss = compute_loss()
        yield
        loss.backward()
        yield

    trace = peak_memory(stages(), device)
    return trace.held[0] / 1e6, max(trace.peaks) / 1e6


# %% [markdown]
# ### Case 13.1
#
# The same model takes one step on 2,000 rows, and one step on 4,000 rows.
#
# **The batch has twice as many rows. Which parts of the memory double?**
#
# - `"all"`: All four parts.
# - `"two"`: The saved tensors and the gradients.
# - `"saved"`: Only the saved tensors.
# - `"none"`: None: the model alone decides the memory.


# %% nbgrader={"grade": false, "grade_id": "case-batch-doubles", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_13_1():
    small = memory_parts(layers, torch.randn(2000, 50))
    large = memory_parts(layers, torch.randn(4000, 50))
    for part in small:
        print(f"{part:16} {small[part]:.2f} MB -> {large[part]:.2f} MB")


# %% nbgrader={"grade": false, "grade_id": "guess-batch-doubles", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_13_1 = "?"  # "all", "two", "saved" or "none"
### BEGIN SOLUTION
guess_13_1 = "saved"
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "predict-batch-doubles", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_13_1, guess_13_1, question="batch-doubles")

# %% [markdown]
# ## Way 1: a few rows at a time
#
# Mina could use a smaller batch, but that would change her gradients. Instead she cuts the batch into slices,
# called **micro-batches**. The gradient of a sum is the sum of the gradients, so the slices together should
# give the gradient of the whole batch. This is called **gradient accumulation**.

# %% [markdown]
# ### Case 13.2
#
# Here is her first try. It has four micro-batches of 500 rows, in place of one batch of 2,000.
#
# **How does the peak with four micro-batches compare with the peak for the whole batch?**
#
# - `"quarter"`: About a quarter.
# - `"similar"`: About the same.
# - `"larger"`: About four times as large.


# %% nbgrader={"grade": false, "grade_id": "case-summed-micro-batches", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_13_2():
    model, x = layers(), torch.randn(2000, 50)
    _, whole = held_and_peak(lambda: model(x).sum())
    model.zero_grad()
    _, split = held_and_peak(lambda: sum(model(rows).sum() for rows in x.split(500)))
    print(f"peak: whole batch {whole:.1f} MB, four micro-batches {split:.1f} MB")


# %% nbgrader={"grade": false, "grade_id": "guess-summed-micro-batches", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_13_2 = "?"  # "quarter", "similar" or "larger"
### BEGIN SOLUTION
guess_13_2 = "similar"
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "predict-summed-micro-batches", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_13_2, guess_13_2, question="summed-micro-batches")

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# Cutting the batch frees nothing by itself. Only two things release a saved tensor: a backward call passes
# through its node, or nothing refers to the node any more. The sum refers to all four graphs.
#
# The peak is a little lower, only because the temporary tensors that backward makes are smaller. For a real
# saving, call `backward()` on each micro-batch before the next forward pass. `.grad` adds up the results.
#
# </details>

# %% [markdown]
# Here are both plans on two tiny micro-batches: first one backward call for the two, then one call for each.
# Step through the replay, and watch the line of saved bytes. It rises to two tensors in the first half. In
# the second half it never rises above one.


# %%
def together_then_apart():
    w = torch.ones(1000, requires_grad=True)
    first = (w + 1).exp().sum()
    second = (w + 2).exp().sum()
    (first + second).backward()
    del first, second
    for shift in (1, 2):
        loss = (w + shift).exp().sum()
        loss.backward()


replay(together_then_apart)

# %% [markdown]
# ### Case 13.3
#
# This time each half of the batch has its own backward call. The model has a **batch normalization** layer,
# `nn.BatchNorm1d`, which is common in image models. It shifts and scales each column of its input to mean 0
# and variance 1.
#
# **Do the two halves together give the same gradient as the whole batch?**
#
# - `"equal"`: Yes, apart from rounding.
# - `"different"`: No, and nothing raises.
# - `"error"`: The second half's backward call raises.


# %% nbgrader={"grade": false, "grade_id": "case-batch-norm-micro-batches", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_13_3():
    model = nn.Sequential(nn.Linear(4, 4), nn.BatchNorm1d(4), nn.Tanh())
    x, y = torch.randn(2, 16, 4)
    mse_loss(model(x), y).backward()
    first = model[0].weight.grad.clone()
    model.zero_grad()
    for rows, wanted in zip(x.split(8), y.split(8), strict=True):
        (mse_loss(model(rows), wanted) / 2).backward()
    second = model[0].weight.grad
    print(f"the gradients differ by {(first - second).norm() / first.norm():.0%}")


# %% nbgrader={"grade": false, "grade_id": "guess-batch-norm-micro-batches", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_13_3 = "?"  # "equal", "different" or "error"
### BEGIN SOLUTION
guess_13_3 = "different"
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "predict-batch-norm-micro-batches", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_13_3, guess_13_3, question="batch-norm-micro-batches")

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# Accumulation gives the same gradient only if the loss is a sum of terms, and each term depends on one
# micro-batch alone. Batch normalization in training mode breaks this rule. So does any loss that compares the
# rows of a batch with each other. `nn.LayerNorm` normalizes each row by itself, so it is safe.
#
# </details>

# %% [markdown]
# ### Repair: tagged documents
#
# Every repair in this lesson has a **budget**: a limit on its peak memory. The check also runs the plain
# version, as it was handed out, and the budget is a share of that peak. Both are measured on the CPU, so the
# result is the same on every machine. The models are small, to keep the checks quick. The gradients must stay
# the same.
#
# A tagger gives each word a tag, such as "noun" or "verb". `documents` is a list of pairs `(words, tags)`,
# with one row for each word. The documents have different lengths. The loss is the mean cross-entropy over
# **all the words**, so every word counts equally. (Cross-entropy is the usual loss for choosing among
# classes. `cross_entropy` returns the mean over the rows, or their sum if you pass `reduction="sum"`.)
#
# Take one step in each epoch, on that loss. The budget is **50%** of the plain peak.


# %% nbgrader={"grade": false, "grade_id": "repair-tagged-documents", "locked": false, "schema_version": 3, "solution": true, "task": false} tags=["new-setting"]
def train(tagger, optimizer, documents, epochs):
    all_tags = torch.cat([tags for words, tags in documents])
    for epoch in range(epochs):
        optimizer.zero_grad()
        scores = [tagger(words) for words, tags in documents]
        loss = cross_entropy(torch.cat(scores), all_tags)
        loss.backward()
        optimizer.step()
### BEGIN SOLUTION
def train(tagger, optimizer, documents, epochs):
    word_count = sum(len(tags) for words, tags in documents)
    for epoch in range(epochs):
        optimizer.zero_grad()
        for words, tags in documents:
            loss = cross_entropy(tagger(words), tags, reduction="sum") / word_count
            loss.backward()
        optimizer.step()
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "check-tagged-documents", "locked": true, "points": 6, "schema_version": 3, "solution": false, "task": false}
check("tagged-documents", train)
### BEGIN HIDDEN TESTS
check("tagged-documents", train, seed=131, size=283, epochs=9, brief=True)
### END HIDDEN TESTS

# %%
hint("tagged-documents")  # if you are stuck: each run gives one more

# %% [markdown]
# ## Way 2: compute it again
#
# Sometimes the batch cannot be cut: it may be one long sequence. Then we can trade time for memory.
#
# `checkpoint(function, x, use_reentrant=False)` returns `function(x)`. It keeps `x`, but none of the tensors
# that the operations inside would save. When backward needs one of them, it runs `function(x)` a second time
# to get them back. This is called **checkpointing**. It has nothing to do with saving a model to a file.
#
# Always pass `use_reentrant=False`. The other value selects an older version, which has a trap that lesson 14
# shows.

# %% [markdown]
# ### Case 13.4
#
# Mina puts one checkpoint around her whole model.
#
# **Which falls to less than half: the memory held after the forward pass, or the peak?**
#
# - `"both"`: Both fall.
# - `"held"`: Only the held memory falls.
# - `"neither"`: Neither falls.


# %% nbgrader={"grade": false, "grade_id": "case-one-large-checkpoint", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_13_4():
    model, x = layers(), torch.randn(2000, 50)
    plain = held_and_peak(lambda: model(x).sum())
    model.zero_grad()
    wrapped = held_and_peak(lambda: checkpoint(model, x, use_reentrant=False).sum())
    for name, (held, peak) in {"plain": plain, "one checkpoint": wrapped}.items():
        print(f"{name:15} held {held:.1f} MB, peak {peak:.1f} MB")


# %% nbgrader={"grade": false, "grade_id": "guess-one-large-checkpoint", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_13_4 = "?"  # "both", "held" or "neither"
### BEGIN SOLUTION
guess_13_4 = "held"
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "predict-one-large-checkpoint", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_13_4, guess_13_4, question="one-large-checkpoint")

# %% [markdown]
# Backward rebuilds all the saved tensors of one checkpoint at once. So one large checkpoint does not lower
# the peak.
#
# Now give each of the twelve attention blocks a checkpoint of its own. The picture shows the peak during each
# block's forward pass, and then during the whole backward pass.


# %%
def block_by_block(model, run_block):
    x = tokens
    for block in model:
        x = run_block(block, x)
        yield
    x.pow(2).mean().backward()
    yield


ways = {
    "plain": lambda block, x: block(x),
    "checkpointed": lambda block, x: checkpoint(block, x, use_reentrant=False),
}
model, gradients = attention().to(device), []
_, axes = plt.subplots(figsize=(8, 3), layout="constrained")
for (name, run_block), marker in zip(ways.items(), "os", strict=True):
    model.zero_grad()
    peaks = [peak / 1e6 for peak in peak_memory(block_by_block(model, run_block), device).peaks]
    gradients.append(torch.cat([weight.grad.flatten() for weight in model.parameters()]))
    axes.plot([*map(str, range(1, 13)), "backward"], peaks, marker=marker, label=name)
    print(f"{name:13} peak {max(peaks):3.0f} MB on {device}")
print("same gradients:", torch.allclose(*gradients, atol=1e-6))
axes.set(xlabel="block", ylabel=f"peak MB on {device}", ylim=0)
axes.legend()
plt.show()

# %% [markdown]
# Each checkpoint keeps only its input, which is 1 MB here. Backward rebuilds one block's saved tensors, uses
# them, and frees them before it goes on to the next block. The cost is time: each block's forward pass runs
# twice.
#
# So the peak has two terms: **the inputs of all the checkpoints, plus the saved tensors of one checkpoint**.
# Many small checkpoints make the first term large. A few large checkpoints make the second term large.

# %% [markdown]
# ### Case 13.5
#
# **Dropout** sets a random choice of entries to zero, and makes a new choice at each call. Here it is inside
# a checkpoint, so it is called again during backward. Both forward passes start from the same seed.
#
# **Is the gradient with the checkpoint the same as the gradient without it?**
#
# - `"different"`: No: the second run drops other entries.
# - `"error"`: Backward raises, since the two runs do not match.
# - `"equal"`: Yes.


# %% nbgrader={"grade": false, "grade_id": "case-dropout-in-a-checkpoint", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_13_5():
    model, x = nn.Sequential(nn.Linear(4, 4), nn.Dropout(0.5), nn.Tanh()), torch.randn(16, 4)
    torch.manual_seed(1)
    model(x).sum().backward()
    first = model[0].weight.grad.clone()
    model.zero_grad()
    torch.manual_seed(1)
    checkpoint(model, x, use_reentrant=False).sum().backward()
    second = model[0].weight.grad
    print(f"the gradients differ by {(first - second).norm() / first.norm():.0%}")


# %% nbgrader={"grade": false, "grade_id": "guess-dropout-in-a-checkpoint", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_13_5 = "?"  # "different", "error" or "equal"
### BEGIN SOLUTION
guess_13_5 = "equal"
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "predict-dropout-in-a-checkpoint", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_13_5, guess_13_5, question="dropout-in-a-checkpoint")

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# The second run must compute the same values as the first. `checkpoint` takes care of PyTorch's own random
# generator. It does not restore Python's `random` module, and it does not undo anything else that the
# function does. For example, a batch normalization layer inside a checkpoint updates its running averages
# twice.
#
# </details>

# %% [markdown]
# ### Repair: a long simulation
#
# `simulator` moves a `state` forward by one time step. The rows of the state affect each other, so you cannot
# cut it into micro-batches. After all `steps` time steps, the loss compares the sum of each row with
# `target`. The gradient must flow back through every time step.
#
# `steps` is 40. Each time step saves one tensor, of the same size as the state. Use the two terms above to
# plan your checkpoints. The budget is **65%** of the plain peak.


# %% nbgrader={"grade": false, "grade_id": "repair-long-simulation", "locked": false, "schema_version": 3, "solution": true, "task": false} tags=["new-setting"]
def train(simulator, optimizer, start, target, steps, epochs):
    for epoch in range(epochs):
        state = start
        for _ in range(steps):
            state = simulator(state)
        loss = (state.sum(dim=1) - target).pow(2).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
### BEGIN SOLUTION
def train(simulator, optimizer, start, target, steps, epochs):
    def advance(state, count):
        for _ in range(count):
            state = simulator(state)
        return state

    for epoch in range(epochs):
        state = start
        for done in range(0, steps, 8):
            state = checkpoint(advance, state, min(8, steps - done), use_reentrant=False)
        loss = (state.sum(dim=1) - target).pow(2).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "check-long-simulation", "locked": true, "points": 6, "schema_version": 3, "solution": false, "task": false}
check("long-simulation", train)
### BEGIN HIDDEN TESTS
check("long-simulation", train, seed=132, size=307, epochs=9, brief=True)
### END HIDDEN TESTS

# %%
hint("long-simulation")  # if you are stuck: each run gives one more

# %% [markdown]
# ## Way 3: choose what to save
#
# An **activation function** is a function such as `tanh`, which a model applies to every number between two
# layers. Mina writes one of her own, a short wave called a wavelet:
#
# $$y = e^{-x^2/2} \sin 3x$$

# %% [markdown]
# ### Case 13.6
#
# On the way from `x` to `y`, the formula makes six tensors:
# `x**2`, its negative, half of that, the result of `exp`, `3 * x`, and the result of
# `sin`.
#
# **The formula makes six tensors on the way from x to y. How many of those six does the graph keep?**
#
# - `"none"`: None: the formula is one step, and needs only x.
# - `"three"`: Some of them: three.
# - `"six"`: All six: the graph keeps every result.


# %% nbgrader={"grade": false, "grade_id": "case-tensors-a-formula-keeps", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_13_6():
    x = torch.randn(250_000, requires_grad=True)

    def total():
        y = torch.exp(-(x**2) / 2) * torch.sin(3 * x)
        return y.sum()

    each, (held, _) = x.nbytes / 1e6, held_and_peak(total)
    print(f"each tensor takes {each:.1f} MB; the graph holds {held:.1f} MB")


# %% nbgrader={"grade": false, "grade_id": "guess-tensors-a-formula-keeps", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_13_6 = "?"  # "none", "three" or "six"
### BEGIN SOLUTION
guess_13_6 = "three"
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "predict-tensors-a-formula-keeps", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_13_6, guess_13_6, question="tensors-a-formula-keeps")

# %% [markdown]
# Here is the graph of the same formula. Look at what each node has saved.

# %%
x = torch.randn(1000, requires_grad=True)
y = torch.exp(-(x**2) / 2) * torch.sin(3 * x)
show(y)

# %% [markdown]
# You can replace a group of nodes with a single node of your own. Write a subclass of
# `torch.autograd.Function`, with two methods:
#
# - `forward(ctx, x)` computes the result. Nothing inside it is recorded. `ctx` is an object that belongs to
#   this one call. `ctx.save_for_backward(...)` saves tensors there, and backward frees them as usual.
# - `backward(ctx, incoming)` receives the gradient of the loss with respect to the result. It returns the
#   gradient with respect to `x`. For a function of each number by itself, the chain rule makes that
#   `incoming` times the derivative.
#
# Call it with `.apply`. Here is an example. `clamp` limits each number to a range. Its derivative is 1 inside
# the range, and 0 outside. PyTorch's own `clamp` saves the whole input, at 4 bytes a number. But `True` or
# `False` is enough, and takes 1 byte.


# %%
class Clamp(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x.abs() < 1)
        return x.clamp(-1, 1)

    @staticmethod
    def backward(ctx, incoming):
        (inside,) = ctx.saved_tensors
        return incoming * inside


x = torch.randn(1_000_000, device=device, requires_grad=True)
built_in, _ = held_and_peak(lambda: (2 * x).clamp(-1, 1).sum(), device)
ours, _ = held_and_peak(lambda: Clamp.apply(2 * x).sum(), device)
print(f"held: built-in {built_in:.1f} MB, ours {ours:.1f} MB")

# %% [markdown]
# Autograd trusts your `backward`. If its formula is wrong, nothing raises. So test it: `gradcheck` changes
# each input by a tiny amount, and compares the change in the result with your gradient. It needs float64.

# %%
points = torch.tensor([-2.0, -0.5, 0.3, 1.5], dtype=torch.float64, requires_grad=True)
torch.autograd.gradcheck(Clamp.apply, points)

# %% [markdown]
# ### Repair: a wavelet that saves less
#
# Mina has written her wavelet as a `Function`. Its derivative is
#
# $$\frac{dy}{dx} = e^{-x^2/2} \, (3 \cos 3x - x \sin 3x)$$
#
# Her code is correct, but it saves as much as the plain formula does. Keep its values and its gradient, and
# save less. Save tensors only with `ctx.save_for_backward`. The check uses `Wavelet` in 32 layers. The budget
# is **40%** of the plain formula's peak.


# %% nbgrader={"grade": false, "grade_id": "repair-lean-wavelet", "locked": false, "schema_version": 3, "solution": true, "task": false} tags=["new-setting"]
class Wavelet(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        bell, sine, cosine = torch.exp(-(x**2) / 2), torch.sin(3 * x), torch.cos(3 * x)
        ctx.save_for_backward(x, bell, sine, cosine)
        return bell * sine

    @staticmethod
    def backward(ctx, incoming):
        x, bell, sine, cosine = ctx.saved_tensors
        return incoming * bell * (3 * cosine - x * sine)
### BEGIN SOLUTION
class Wavelet(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return torch.exp(-(x**2) / 2) * torch.sin(3 * x)

    @staticmethod
    def backward(ctx, incoming):
        (x,) = ctx.saved_tensors
        return incoming * torch.exp(-(x**2) / 2) * (3 * torch.cos(3 * x) - x * torch.sin(3 * x))
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "check-lean-wavelet", "locked": true, "points": 6, "schema_version": 3, "solution": false, "task": false}
check("lean-wavelet", Wavelet)
### BEGIN HIDDEN TESTS
check("lean-wavelet", Wavelet, seed=133, brief=True)
### END HIDDEN TESTS

# %%
hint("lean-wavelet")  # if you are stuck: each run gives one more

# %% [markdown]
# ## Way 4: evaluate with less
#
# Mina's training step now fits. Then the first epoch ends, and she measures the loss on her **validation
# set**: data that the model does not train on. She runs out of memory again. She remembers from lesson 7 that
# evaluation needs no graph.

# %% [markdown]
# ### Case 13.7
#
# Two models of the same width evaluate the same 5,000 rows. One has 2 layers, and the other has 8.
#
# **Under no_grad, how does the peak with 8 layers compare with the peak with 2 layers?**
#
# - `"larger"`: About four times as large.
# - `"same"`: About the same, and well above zero.
# - `"zero"`: Both are close to zero.


# %% nbgrader={"grade": false, "grade_id": "case-depth-without-a-graph", "locked": true, "schema_version": 3, "solution": false, "task": false}
def case_13_7():
    x = torch.randn(5000, 50)

    def evaluate(model):
        with torch.no_grad():
            model(x).mean()
        yield

    shallow, deep = (peak_memory(evaluate(layers(depth)), "cpu").peaks[0] / 1e6 for depth in (2, 8))
    print(f"peak: 2 layers {shallow:.1f} MB, 8 layers {deep:.1f} MB")


# %% nbgrader={"grade": false, "grade_id": "guess-depth-without-a-graph", "locked": false, "schema_version": 3, "solution": true, "task": false}
guess_13_7 = "?"  # "larger", "same" or "zero"
### BEGIN SOLUTION
guess_13_7 = "same"
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "predict-depth-without-a-graph", "locked": true, "points": 1, "schema_version": 3, "solution": false, "task": false}
predict(case_13_7, guess_13_7, question="depth-without-a-graph")

# %% [markdown]
# <details><summary><b>Why</b> (open after you have answered)</summary>
#
# With a graph, the peak grows with the number of layers and with the number of rows. `no_grad` removes the
# first of these. It does nothing about the second: ten times the rows still need ten times the memory.
#
# </details>

# %% [markdown]
# ### Repair: a large validation set
#
# Train as before. After each epoch's step, compute the mean squared error over **all** the rows of the
# validation set, and return the list of these numbers. The validation set has about 800 rows, which is 15
# times the training batch. The budget is **45%** of the plain peak.


# %% nbgrader={"grade": false, "grade_id": "repair-large-validation-set", "locked": false, "schema_version": 3, "solution": true, "task": false} tags=["new-setting"]
def train(model, optimizer, inputs, targets, validation_inputs, validation_targets, epochs):
    curve = []
    for epoch in range(epochs):
        loss = mse_loss(model(inputs), targets)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        curve.append(mse_loss(model(validation_inputs), validation_targets).item())
    return curve
### BEGIN SOLUTION
def train(model, optimizer, inputs, targets, validation_inputs, validation_targets, epochs):
    curve = []
    for epoch in range(epochs):
        loss = mse_loss(model(inputs), targets)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        total = 0
        with torch.no_grad():
            for rows, wanted in zip(validation_inputs.split(128), validation_targets.split(128), strict=True):
                total += mse_loss(model(rows), wanted, reduction="sum").item()
        curve.append(total / len(validation_targets))
    return curve
### END SOLUTION

# %% nbgrader={"grade": true, "grade_id": "check-large-validation-set", "locked": true, "points": 6, "schema_version": 3, "solution": false, "task": false}
check("large-validation-set", train)
### BEGIN HIDDEN TESTS
check("large-validation-set", train, seed=134, size=271, epochs=9, brief=True)
### END HIDDEN TESTS

# %%
hint("large-validation-set")  # if you are stuck: each run gives one more

# %% [markdown]
# ## The rule to keep
#
# **The peak is set by what is alive at the same time.** Measure which part is the largest. If it is the saved
# tensors, have fewer of them alive at once, and check that the gradients have not changed.
#
# | way | use it when | take care |
# | :-- | :-- | :-- |
# | Accumulation | The rows of a batch do not affect each other. | Call backward on each micro-batch, and give each row the same weight. |
# | Checkpointing | The model is deep, or the sequence is long. | The forward pass runs twice. One checkpoint around everything does not lower the peak. |
# | Your own `Function` | One formula saves many tensors. | Nothing raises if the derivative is wrong. Use `gradcheck`. |
# | `no_grad`, in slices | You need no gradient. | The last slice may be shorter. |
