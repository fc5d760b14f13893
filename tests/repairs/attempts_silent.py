"""Right and wrong repairs for lesson 14."""

from tests.masters import answer, starter
from tests.repairs.attempts import EPOCHS, STEP, after, before, right, wrong

STARTERS_THAT_RUN = {
    "noisy-codes": {"gradients"},
    "frozen-embedding": {"gradients"},
    "stay-near-the-start": {"gradients", "best weights"},
}

e = "noisy-codes"
DRAW = "posterior.sample()"
right(e, starter, DRAW, "mean + log_spread.exp() * torch.randn_like(mean)")
right(e, starter, DRAW, "mean + posterior.scale * prior.sample(mean.shape)")
right(e, starter, DRAW, "mean + posterior.scale * ((posterior.sample() - mean) / posterior.scale).detach()")
right(e, answer, *after(STEP, "print(decoder(prior.sample([2, 4])), encoder(inputs).mean())"))
wrong(e, "gradients", "penalty alone", starter, DRAW, f"{DRAW}.requires_grad_()")
wrong(e, "gradients", "given the mean", starter, DRAW, "mean")
wrong(e, "gradients", "not their spread", starter, DRAW, f"mean + ({DRAW} - mean).detach()")
wrong(e, "gradients", "penalty term", answer, "fit + 0.1 * penalty", "fit")

e = "frozen-embedding"
BLOCKS, CHECKPOINT = "for block in blocks:", "checkpoint(block, hidden, use_reentrant=False)"
right(e, starter, *before(BLOCKS, "hidden.requires_grad_()"))
right(e, answer, CHECKPOINT, f"block(hidden) if block is blocks[-1] else {CHECKPOINT}")
right(e, answer, *after(STEP, "print(nn.Sequential(*blocks)(embedding(tokens)).mean())", 1))
wrong(e, "checkpoints", "3; the limit is 2", answer, CHECKPOINT, "block(hidden)")
wrong(e, "checkpoints", "the limit", answer, BLOCKS, "for block in [nn.Sequential(*blocks)]:")
wrong(e, "embedding frozen", "stay frozen", starter, *before(EPOCHS, "embedding.requires_grad_()", 1))
wrong(e, "gradients", "reaches blocks.0", starter, *before(EPOCHS, "blocks.requires_grad_()", 1))
wrong(
    e, "gradients", "reaches blocks.0", starter, "block, hidden,", "block, hidden.detach().requires_grad_(),"
)

e = "stay-near-the-start"
COPY = "{name: weight.clone() for name, weight in model.state_dict().items()}"
right(e, answer, COPY, "deepcopy(model.state_dict())", "def train", "from copy import deepcopy\ndef train")
right(e, answer, "weight.detach().clone()", "weight.detach() + 0", "inference_mode", "no_grad")
wrong(e, "gradients", "distance term", answer, ".detach().clone()", ".data")
wrong(e, "gradients", "distance term", answer, ".detach().clone()", ".clone()")
wrong(e, "best weights", "those after epoch 19", answer, COPY, "model.state_dict().copy()")
wrong(e, "best weights", "those after epoch 0", answer, "error < lowest", "best is None")
wrong(e, "best weights", "graph attached", answer, "state_dict().items()", "named_parameters()")
wrong(e, "best weights", "Return a dictionary", answer, "return best", "return model")

e = "match-hidden-layers"
right(e, starter, "wanted[-1]", "wanted[-1].clone()", *after(STEP, "own.clear(); wanted.clear()"))
right(e, starter, "mse_loss(own[-1], wanted[-1])", "(own.pop() - wanted.pop()).pow(2).mean()")
wrong(e, "runs", "Inference tensors", starter, "wanted[-1]", "wanted[-1].detach()")
wrong(e, "memory", "bytes an epoch", starter, "inference_mode", "no_grad")
wrong(e, "memory", "bytes an epoch", answer, "wanted.pop()", "wanted[-1]")
wrong(e, "gradients", "match term", answer, "own.append(output)", "own.append(output.detach())")
wrong(e, "teacher untouched", ".grad", answer, "no_grad", "enable_grad")
