"""Lesson 13's right and wrong repairs."""

from tests.masters import answer, edit, starter
from tests.repairs.attempts import BACKWARD, before, right, wrong

STARTERS_THAT_RUN = {
    name: {"budget"} for name in ("tagged-documents", "long-simulation", "large-validation-set")
}
OVER = "The budget is"

e = "tagged-documents"
SUMMED = ', reduction="sum") / word_count'
right(e, answer, SUMMED, ") * (len(tags) / word_count)")
right(e, starter, "tagger(words)", "checkpoint(tagger, words, use_reentrant=False)")
wrong(e, "gradients", "mean of the documents' means", answer, SUMMED, ") / len(documents)")
wrong(e, "gradients", "sum of the documents' means", answer, SUMMED, ")")
wrong(e, "gradients", "Only the last document", answer, *before(BACKWARD, "optimizer.zero_grad()", 3))
wrong(e, "gradients", "not the one stated", answer, "in documents:", "in documents[:4]:")
backward_later = ("    " + BACKWARD, BACKWARD, "loss = cross", "loss = loss + cross")
wrong(e, "budget", OVER, answer, *backward_later, *before("optimizer.zero_grad()", "loss = 0"))

e = "long-simulation"
ONE_STEP = "state = simulator(state)"
EIGHTS = "range(0, steps, 8)", "min(8, steps - done)"
in_sequence = (
    "torch.utils.checkpoint.checkpoint_sequential([simulator] * steps, 6, start, use_reentrant=False)"
)
right(e, starter, "range(steps)", "range(1)", ONE_STEP, f"state = {in_sequence}")
right(e, answer, EIGHTS[0], "range(0, steps, 5)", EIGHTS[1], "min(5, steps - done)")
right(e, answer, "use_reentrant=False", "use_reentrant=True", "= start", "= start.detach().requires_grad_()")
wrong(e, "budget", OVER, starter, ONE_STEP, "state = checkpoint(simulator, state, use_reentrant=False)")
wrong(e, "budget", OVER, answer, EIGHTS[0], "[0]", EIGHTS[1], "steps")
wrong(e, "gradients", "cut off", answer, "advance, state,", "advance, state.detach(),")
wrong(e, "gradients", "not the one stated", answer, EIGHTS[0], "range(steps // 7)", EIGHTS[1], "7")

e = "large-validation-set"
WHOLE = "curve.append(mse_loss(model(validation_inputs), validation_targets).item())"
right(e, answer, "torch.no_grad()", "torch.inference_mode()", "split(128)", "chunk(3)")
in_slices = "torch.cat([model(rows).detach() for rows in validation_inputs.split(100)])"
right(e, starter, "model(validation_inputs)", in_slices)
wrong(e, "budget", OVER, starter, WHOLE, f"with torch.no_grad(): {WHOLE}")
wrong(e, "budget", OVER, starter, "model(validation_inputs)", in_slices.replace(".detach()", ""))
mean_of_means = (', reduction="sum"', "", "len(validation_targets)", "len(validation_targets.split(128))")
wrong(e, "returned values", "validation loss of epoch 0", answer, *mean_of_means)
some_rows = ("_inputs),", "_inputs[:256]),", "_targets).", "_targets[:256]).")
wrong(e, "returned values", "validation loss of epoch 0", starter, *some_rows)
wrong(e, "gradients", "not the one stated", answer, "(inputs), targets", "(inputs[:32]), targets[:32]")

# This answer is a class and not a loop, so test_budgets.py runs these.
LEAN = answer("lean-wavelet")
SAVE, LOAD = "ctx.save_for_backward(x)", "(x,) = ctx.saved_tensors"
SLOPE = "torch.exp(-(x**2) / 2) * (3 * torch.cos(3 * x) - x * torch.sin(3 * x))"
BY_AUTOGRAD = (
    "with torch.enable_grad():\n"
    "            x = x.detach().requires_grad_()\n"
    "            return torch.autograd.grad((-x * x / 2).exp() * (3 * x).sin(), x, incoming)[0]"
)
WAVELETS_RIGHT = {
    "save the derivative": edit(LEAN, SLOPE, "x", SAVE, f"ctx.save_for_backward({SLOPE})"),
    "let autograd differentiate": edit(LEAN, f"return incoming * {SLOPE}", BY_AUTOGRAD),
    "setup_context": edit(
        LEAN,
        f"forward(ctx, x):\n        {SAVE}",
        "setup_context(ctx, inputs, output):\n        ctx.save_for_backward(*inputs)\n\n"
        "    @staticmethod\n    def forward(x):",
    ),
}
WAVELETS_WRONG = [
    ("budget", OVER, edit(LEAN, SAVE, "ctx.save_for_backward(x, x.sin())", "(x,) =", "x, _ =")),
    ("values", "The output at x", edit(LEAN, ") * torch.sin(3 * x)\n", ") * torch.sin(x)\n")),
    ("gradients", "The derivative at x", edit(LEAN, " - x * torch.sin(3 * x)", "")),
    ("gradients", "expected", edit(LEAN, SAVE, "ctx.save_for_backward(x.half())")),
    ("gradients", "measured 0", edit(LEAN, f"incoming * {SLOPE}", "None")),
    ("gradients", "incoming gradient", edit(LEAN, "incoming * ", "")),
    ("gradients", "disturb each other", edit(LEAN, SAVE, "Wavelet.x = x", LOAD, "x = Wavelet.x")),
    ("saved tensors", "save_for_backward", edit(LEAN, SAVE, "ctx.x = x", LOAD, "x = ctx.x")),
    ("runs", "subclass", "def Wavelet(x):\n    return torch.exp(-(x**2) / 2) * torch.sin(3 * x)"),
]
