"""Each exercise's own right and wrong repairs, written as edits of its starter or its answer.

A wrong one names the check that must fail, and words that the check's message must hold.
"""

from tests.masters import answer, edit, starter

RIGHT = []
WRONG = []
BACKWARD = "loss.backward()"


def right(exercise, base, *pairs):
    RIGHT.append((exercise, edit(base(exercise), *pairs)))


def wrong(exercise, check, words, base, *pairs):
    WRONG.append((exercise, check, words, edit(base(exercise), *pairs)))


def after(line, addition, depth=2):
    return line, f"{line}\n{'    ' * depth}{addition}"


def before(line, addition, depth=2):
    return line, f"{addition}\n{'    ' * depth}{line}"


EPOCHS = "for epoch in range(epochs):"
STEP = "optimizer.step()"

e = "logistic-loop"
right(e, starter, *after(STEP, "model.zero_grad(set_to_none=False)"))
wrong(e, "gradients", "zero_grad() came between", starter, *before(STEP, "optimizer.zero_grad()"))
wrong(e, "gradients", "never cleared", starter, *before(EPOCHS, "optimizer.zero_grad()", 1))
wrong(e, "gradients", "256 times", answer, "labels)\n", "labels, reduction='sum')\n")

e = "second-loss"
right(e, starter, "mse_loss(fit, budget)", "mse_loss(mse_loss(model(inputs), targets), budget)")
wrong(e, "gradients", "overshoot term", answer, "(fit, budget)", "(fit.detach(), budget)")
wrong(e, "gradients", "fit term", answer, "(fit + overshoot)", "overshoot")

e = "micro-batches"
moved_out = ("            total.backward()", "        total.backward()")
right(e, starter, *moved_out, *after("optimizer.zero_grad()", "total = 0"))
right(e, starter, "total = total +", "total = (total.detach() if torch.is_tensor(total) else total) +")
wrong(e, "runs", "second time", starter, *moved_out)
wrong(e, "gradients", "3 times", answer, " / len(batches)", "")
wrong(e, "gradients", "last micro-batch", answer, *before(BACKWARD, "optimizer.zero_grad()", 3))

e = "scalar-chain"
right(e, starter, "loss = (w - target)", "loss = ((x * 2 + 4) / 3 + 5 - target)")
wrong(e, "gradients", "stale", starter, BACKWARD, "loss.backward(retain_graph=True)")
wrong(e, "gradients", "cut off", starter, *before(EPOCHS, "w = w.detach().requires_grad_()", 1))
wrong(e, "gradients", "not the one", answer, "range(5)", "range(0)")

e = "square-then-shift"
right(e, starter, "w = a * a", "w = a.clone() ** 2")
wrong(e, "gradients", "not the one", starter, "a += 1", "a.data += 1")
wrong(e, "gradients", "not the one", starter, "a += 1", "a = a.detach() + 1")

e = "adapter-weights"
right(e, starter, "inputs @ weight)", "inputs @ base + inputs @ delta).clone()")
wrong(e, "gradients", "weights of step 0", starter, "hidden += inputs", "hidden = hidden + inputs")
wrong(e, "gradients", "shortcut", answer, "hidden + inputs", "hidden")
wrong(e, "gradients", "reaches delta", answer, "base + delta", "(base + delta).detach()")

e = "teacher-outside-loop"
freeze = before("extra = teacher(inputs)", "teacher.requires_grad_(False)", 1)
right(e, starter, "teacher(inputs)", "teacher(inputs).detach()")
right(e, starter, "teacher(inputs)", "teacher(inputs).data")
right(e, starter, "teacher(inputs)", "torch.tensor(teacher(inputs).tolist())")
right(e, starter, BACKWARD, "loss.backward(inputs=list(student.parameters()))")
right(e, starter, *freeze, *before(EPOCHS, "teacher.requires_grad_(True)", 1))
right(e, answer, "no_grad()", "inference_mode()")
wrong(e, "teacher untouched", "requires_grad=False", starter, *freeze)
wrong(e, "teacher untouched", "left with a .grad", starter, "(extra -", "(teacher(inputs) -")
wrong(e, "teacher untouched", "changed", answer, *after(STEP, "teacher[0].bias.data.add_(1e-12)"))
wrong(e, "gradients", "teacher's term", starter, "extra - labels", "-labels")
wrong(e, "runs", "does not require grad", answer, "student(inputs)", "student(inputs).detach()")

e = "borrowed-judge"
right(e, starter, BACKWARD, "loss.backward(inputs=list(painter.parameters()))")
right(e, starter, "judge(photos)", "judge(photos).detach()", *after(STEP, "judge.zero_grad()"))
wrong(e, "judge untouched", "left with a .grad", starter, "judge(photos)", "judge(photos).detach()")
wrong(e, "judge untouched", "requires_grad=False", answer, "judge.requires_grad_(True)", "")
wrong(e, "gradients", "cut off", answer, "(sketches))", "(sketches)).detach().requires_grad_()")

e = "ppo-frozen-features"
encode = "features = model.encode(observations)"
right(e, starter, encode, f"with torch.no_grad():\n        {encode}")
right(e, starter, *before(encode, "model.encoder.requires_grad_(False)", 1))
right(e, starter, encode, "features = torch.cat([model.encode(o) for o in observations.split(50)]).detach()")
wrong(e, "encoder runs", "21 times", answer, "value(features)", "value(model.encode(observations).detach())")
wrong(e, "encoder frozen", "moved", starter, "value(features)", "value(model.encode(observations))")

e = "ppo-learned-features"
right(e, starter, *after(STEP, encode))
wrong(e, "gradients", "reaches model.encoder", starter, encode, f"{encode}.detach()")
wrong(e, "runs", "inplace", starter, BACKWARD, "loss.backward(retain_graph=True)")

e = "ppo-deferred-encoder"
right(
    e,
    starter,
    *before(EPOCHS, "total = torch.zeros_like(features)", 1),
    *after(EPOCHS, "leaf = features.detach().requires_grad_()"),
    *("value(features)", "value(leaf)"),
    *after(BACKWARD, "total += leaf.grad"),
    *before("encoder_optimizer.step()", "(features * total).sum().backward()", 1),
)
wrong(e, "gradients", "last epoch's", answer, *before(BACKWARD, "stand_in.grad = None"))
wrong(e, "gradients", "0.05 times", answer, "(stand_in.grad)", "(stand_in.grad / epochs)")
wrong(e, "encoder runs", "2 times", answer, "features.backward", "model.encode(observations).backward")
wrong(e, "gradients", "expected 1, measured 0", answer, "encoder_optimizer.step()", "")

e = "catalogue-embeddings"
each = "cross_entropy(scores, chosen)"
right(
    e,
    starter,
    *after("optimizer.zero_grad()", "total = 0"),
    *(f"{each}.backward()", f"total += {each}"),
    *before(STEP, "total.backward()"),
)
wrong(e, "item tower runs", "limit is 20", starter, "embeddings.T", "item_tower(items).T")
wrong(e, "gradients", "reaches item_tower", starter, "item_tower(items)", "item_tower(items).detach()")

e = "energy-and-force"
inner = "(slope,) = grad(predicted.sum(), r, create_graph=True)"
right(e, starter, "1 * r", "r.clone()")
right(e, starter, BACKWARD, "loss.backward(inputs=list(model.parameters()))")
right(e, answer, "create_graph=True", "create_graph=True, retain_graph=True")
right(e, answer, inner, "slope = torch.func.grad(lambda r: model(r).sum())(r)")
right(e, answer, inner, "slope = torch.func.vmap(torch.func.jacrev(model))(r)[:, 0]")
right(e, answer, inner, "slope = torch.autograd.functional.jacobian(lambda r: model(r).sum(), r, True)")
right(e, answer, inner, "r.grad = None; predicted.sum().backward(create_graph=True); slope = r.grad")
right(e, answer, inner, "r.grad = None; predicted.sum().backward(None, None, True, [r]); slope = r.grad")
right(e, starter, "1 * r", "(1 * r).detach().requires_grad_()", "sum(), r,", "sum(), inputs,")
wrong(e, "gradients", "force term", answer, "create_graph=True", "retain_graph=True")
wrong(e, "gradients", "force term", answer, " + mse_loss(-slope, force)", "")
wrong(e, "no retention", "never differentiated", starter, BACKWARD, "loss.backward(create_graph=True)")
wrong(e, "runs", "not have been used", starter, "1 * r", "(1 * r).detach()")

e = "force-targets"
right(e, starter, "(predicted, energy)", "(predicted, energy.data)")
wrong(e, "no retention", "kept its graph", starter, "sum(), r)", "sum(), r, retain_graph=True)")
wrong(e, "runs", "does not require grad", starter, "1 / r", "1 / r.detach()")

e = "damped-spring"
right(e, answer, *after(EPOCHS, "t = t.detach().requires_grad_()"))
wrong(e, "gradients", "acceleration enters", starter, "model(scaled)", "model(t / duration)")
wrong(e, "runs", "second time", starter, "retain_graph", "create_graph")
wrong(e, "gradients", "not the one", answer, "t / duration", "t")

e = "sir-rewrapped"
right(e, answer, "torch.cat([S, start])", "torch.stack([S[0], *start])")
wrong(e, "gradients", "reaches S", answer, "torch.cat([S, start])", "torch.tensor([S, *start])")
wrong(
    e,
    "gradients",
    "No parameter has",
    starter,
    "torch.tensor([S, start[0], start[1]])",
    "torch.cat([S, start])",
)

e = "ode-initial-state"
rebuilt = ("model(start, times)", "Epidemic(S, beta, gamma)(start, times)")
right(e, starter, *rebuilt)
wrong(e, "gradients", "stale", answer, "= S, beta, gamma", "= S, beta, gamma.to(S.device, copy=True)")
wrong(e, "gradients", "reaches S", starter, "cat([S,", "cat([S.detach(),", "copy=True", "copy=False")

e = "drug-clearance"
right(e, starter, "nn.Parameter(volume)", "volume", "model(doses", "Clearance(log_rate, volume)(doses")
wrong(e, "gradients", "reaches volume", answer, "= log_rate, volume", "= log_rate, nn.Parameter(volume)")
wrong(
    e, "gradients", "reaches log_rate", starter, "exp()", "exp().detach()", "nn.Parameter(volume)", "volume"
)

e = "teacher-leak"
right(e, starter, "create_graph=True", "", "teacher(inputs)", "teacher(inputs).detach()")
wrong(e, "no retention", "needs no higher", starter, "teacher(inputs)", "teacher(inputs).detach()")
wrong(e, "no retention", "kept its graph", starter, "create_graph", "retain_graph")

e = "validation-curve"
validation = "mse_loss(model(held_out), held_out_targets)"
right(e, starter, validation, f"{validation}.detach()")
right(e, starter, validation, f"float({validation})", "return curve", "return torch.tensor(curve)")
wrong(e, "memory", "grows", starter, "return curve", "return [value.item() for value in curve]")
wrong(e, "memory", "grows", starter, validation, f"{validation}.cpu()")
wrong(e, "returned values", "not that of", starter, validation, "loss.item()")
wrong(e, "returned values", "Return a list", answer, "return curve", "")

e = "gradient-penalty"
right(e, starter, *after(STEP, "blend.grad = None"))
wrong(e, "gradients", "penalty term", starter, "create_graph=True", "")
wrong(e, "memory", "grows", starter, *after(STEP, "del blend; critic.zero_grad()"))

e = "carried-state"
right(e, starter, *after(STEP, "state = state.detach()"))
right(e, starter, *after(STEP, "state.detach_()"))
wrong(e, "gradients", "last tick", starter, "cell(x, state)", "cell(x, state.detach())")
wrong(e, "gradients", "reset to zero", starter, *after(STEP, "state = torch.zeros_like(state)"))
wrong(
    e,
    "gradients",
    "first state",
    starter,
    *after(STEP, "state = first"),
    "state):",
    "state):\n    first = state",
)
wrong(e, "gradients", "reaches cell", starter, "head(state)", "head(state.detach())")

e = "running-mean"
update = "mean = 0.9 * mean + 0.1 * features.mean(0)"
right(e, starter, update, "with torch.no_grad():\n            mean.lerp_(features.mean(0), 0.1)")
wrong(e, "gradients", "this batch's share", starter, "0.9 * mean", "0.9 * mean.detach()")
wrong(e, "gradients", "reaches encoder", starter, "encoder(x)", "encoder(x).detach()")
wrong(e, "old graphs", "20 forward passes", starter, "features - mean", "features - mean.detach()")

e = "log-prob-buffer"
wrong(
    e,
    "old graphs",
    "60 forward passes",
    starter,
    "(log_probs)",
    "(log_probs[-3:])",
    "(rewards)",
    "(rewards[-3:])",
)
right(e, starter, *after(STEP, "log_probs.clear(); rewards.clear()"))
wrong(e, "gradients", "0.5 times", starter, *after(STEP, "log_probs = [p.detach() for p in log_probs]"))
wrong(e, "runs", "does not require grad", answer, "log_prob(actions)", "log_prob(actions).detach()")

e = "two-heads"
right(
    e,
    starter,
    *("features = trunk(images)", "out = trunk(images); features = out.detach().requires_grad_()"),
    *before(STEP, "out.backward(features.grad)"),
)
wrong(e, "gradients", "boxes alone", starter, "class_head(features)", "class_head(features.detach())")
wrong(e, "trunk runs", "40 times", starter, "class_head(features)", "class_head(trunk(images))")

e = "gan-turns"
again = ("softplus(-fake_score)", "softplus(-critic(generator(noise)))")
right(e, starter, "retain_graph=True", "", *again)
wrong(e, "no retention", "kept its graph", starter, "softplus(-fake_score)", "softplus(-critic(fake))")
wrong(
    e,
    "gradients",
    "another backward",
    starter,
    "retain_graph=True",
    "",
    *again,
    "generator_optimizer.zero_grad()",
    "",
)
wrong(
    e,
    "gradients",
    "other player",
    starter,
    "critic_optimizer.step()",
    "",
    *before("generator_optimizer.step()", "critic_optimizer.step()"),
)
wrong(
    e,
    "gradients",
    "out of its turn",
    answer,
    "critic_optimizer.step()",
    "",
    *after("generator_optimizer.step()", "critic_optimizer.step()"),
)

e = "actor-critic"
wrong(e, "runs", "At step 0", starter)
right(e, answer, "critic_optimizer.step()", "", *after("actor_optimizer.step()", "critic_optimizer.step()"))
right(
    e, starter, "* advantage).mean().backward()", "* advantage).mean().backward(inputs=[*actor.parameters()])"
)
wrong(e, "gradients", "not the one", starter, "* advantage)", "* (returns - critic(states)).detach())")
wrong(
    e,
    "gradients",
    "through the advantage",
    starter,
    *("advantage.pow(2).mean().backward()", "(advantage.pow(2) - log_probs * advantage).mean().backward()"),
    *("(-log_probs * advantage).mean().backward()", ""),
)

e = "weighted-tasks"
right(
    e,
    answer,
    "sum(weight * loss for weight, loss in zip(weights, losses, strict=True)).backward()",
    "torch.autograd.backward(losses, [torch.tensor(w) for w in weights])",
)
recompute = ("retain_graph=task < len(weights) - 1", "", "outputs[:", "model(inputs)[:")
wrong(e, "model runs", "limit is 20", starter, *recompute)
wrong(e, "gradients", "not the one", answer, "weight * loss for", "loss for")

e = "balanced-tasks"
right(
    e,
    starter,
    *after(
        "outputs = model(inputs)",
        "rows = grad((outputs - targets).pow(2).mean(0), parameters, torch.eye(3), is_grads_batched=True)",
    ),
    *("grad(loss, parameters, retain_graph=task < 2)", "[row[task] for row in rows]"),
)
wrong(e, "gradients", "without being scaled", answer, "g / length", "g")
wrong(e, "no retention", "needs no higher", starter, "retain_graph=task < 2", "create_graph=True")

e = "arm-jacobian"
jacobian = "torch.func.jacrev(arm)(pose)"
right(e, answer, jacobian, "torch.autograd.functional.jacobian(arm, pose)")
right(e, starter, "position[axis].backward(retain_graph=True)", "pose.grad = grad(arm(pose)[axis], pose)[0]")
by_rows = ("position[axis].backward(retain_graph=True)", "arm(pose)[axis].backward(inputs=[pose])")
wrong(e, "returned values", "not that of", starter, *by_rows)
wrong(e, "returned values", "graph attached", answer, "torch.no_grad()", "torch.enable_grad()")
wrong(e, "returned values", "shape (4, 3)", answer, jacobian, f"{jacobian}.T")

e = "capstone-distillation"
right(e, answer, "logits / log_temperature.exp()", "logits * torch.exp(-log_temperature)")
wrong(e, "gradients", "reaches log_temperature", answer, ".exp()", ".exp().item()")
wrong(e, "gradients", "not the one", answer, "logits / log", "logits.data / log")
wrong(e, "teacher untouched", ".grad", answer, ", soft_targets)", ", teacher(inputs).softmax(1))")

e = "capstone-forecaster"
right(e, answer, "state.clamp(", "state.clone().clamp_(")
wrong(e, "gradients", "activity term", answer, "state.pow(2).mean()", "state.pow(2).mean().item()")
wrong(
    e, "gradients", "stale", answer, "head(state.clamp(-0.5, 0.5))", "head(state := state.clamp(-0.5, 0.5))"
)

e = "capstone-molecule"
right(
    e,
    answer,
    "sum(p.pow(2).sum() for p in model.parameters())",
    "nn.utils.parameters_to_vector(model.parameters()).norm() ** 2",
)
wrong(e, "gradients", "decay term", answer, "p.pow(2)", "p.data.pow(2)")
wrong(
    e,
    "gradients",
    "stale",
    answer,
    "log_scale.exp()",
    "copy.exp()",
    *before(EPOCHS, "copy = log_scale.clone()", 1),
)
