"""Lesson 6."""

import re
from collections.abc import Mapping
from typing import Any

from autograder.measuring.cases import CaseRun
from autograder.questions.base import Choice, Question
from autograder.questions.evidence import which_error

_WHOSE_IS_NONE = "When this case stops, whose `.grad` is `None`?"
_FIRST_S = 0.5


def _last_gradients(run: CaseRun) -> dict[str, str]:
    """As `fit` printed them: most of these cases keep their model in no variable."""
    return dict(re.findall(r"(\w+)\.grad (\S+)", run.printed))


def _beta_gradient(run: CaseRun, _variables: Mapping[str, Any]) -> str:
    gradient = _last_gradients(run)["beta"]
    return "none" if gradient == "None" else "number" if float(gradient) else "zero"


def _without_gradient(run: CaseRun, _variables: Mapping[str, Any]) -> str:
    missing = " and ".join(name for name, gradient in _last_gradients(run).items() if gradient == "None")
    return {"": "nobody", "S": "only s", "S and beta and gamma": "all three"}.get(missing, missing)


def _moved_from_the_start(_run: CaseRun, variables: Mapping[str, Any]) -> str:
    model = variables["model"]
    if model.S.item() == _FIRST_S:
        return "neither"
    return "only s" if model.y0[0].item() == _FIRST_S else "both"


def _trained_scales(_run: CaseRun, variables: Mapping[str, Any]) -> str:
    moved = [name for name in ("same", "other") if getattr(variables["model"], name).item() != 1]
    return "both" if len(moved) == 2 else moved[0] if moved else "neither"


QUESTIONS = [
    Question(
        "sir-beta-gradient",
        "When this case stops, what is in `beta.grad`?",
        {
            "number": Choice(
                "A number that is not 0.",
                "`beta` does change the loss. But backward follows only recorded operations, and "
                "`requires_grad=True` does not link a new tensor to the numbers that it was made from.",
            ),
            "zero": Choice(
                "Exactly 0.",
                "A gradient of 0 would mean that backward reached `beta`, and computed 0. "
                "It never gets there.",
            ),
            "none": Choice(
                "`None`.",
                "`torch.tensor` makes a new leaf. Backward stops at that leaf, and never writes `beta.grad`.",
            ),
        },
        _beta_gradient,
        "none",
    ),
    Question(
        "sir-missing-gradients",
        _WHOSE_IS_NONE,
        {
            "nobody": Choice(
                "All three parameters have a gradient.",
                "`torch.cat` repairs the rates. But follow `S`: which function puts it into `y0`?",
            ),
            "only s": Choice(
                "That of `S`, but not those of `beta` and `gamma`.",
                "`S` reaches the loss only through `y0`, and `torch.tensor` cuts that path.",
            ),
            "all three": Choice(
                "Those of `S`, `beta` and `gamma`.",
                "A cut stops only the paths that go through it. `beta` and `gamma` enter in `derivative`, "
                "after `y0` was made.",
            ),
        },
        _without_gradient,
        "only s",
    ),
    which_error(
        "sir-written-state-ending",
        "freed",
        none="`forward` runs again in each step, but it does not make a new `y0`. It adds to the old "
        "one's graph.",
        freed="The write in step 0 added a node to the graph of `y0`. Step 0 freed that node, and "
        "step 1 reaches it again.",
        changed="`y0` is changed in place, but that matters only to a node that saved its old value and "
        "runs later. Step 1 reaches no such node. It reaches the node of the first write, which is freed.",
    ),
    Question(
        "sir-unwritten-state",
        "`S` and `y0[0]` both start at 0.5. When this case stops, which of them has changed?",
        {
            "both": Choice(
                "`S` and `y0[0]`.",
                "The graph links `y0` to `S`, but only for gradients. It never computes `y0` again.",
            ),
            "only s": Choice(
                "`S`, but not `y0[0]`.",
                "The gradient goes back through `torch.cat`, so `S` changes. "
                "`y0` is a copy that was made once.",
            ),
            "neither": Choice(
                "Both are still 0.5.",
                "Autograd records operations in a constructor too. So `S` gets a gradient, and changes.",
            ),
        },
        _moved_from_the_start,
        "only s",
    ),
    Question(
        "converted-parameters",
        "When this case stops, which of the two attributes has the optimizer changed?",
        {
            "both": Choice(
                "`same` and `other`.",
                "Both lines make an `nn.Parameter`, but the module stores what `.to` returns. For float64, "
                "that is a copy, and not a parameter.",
            ),
            "same": Choice(
                "Only `same`.",
                "`.to` returns the parameter itself when it has nothing to change. "
                "Otherwise it returns a copy.",
            ),
            "neither": Choice(
                "Both are still 1.",
                "`.to` does not always copy. `same` is float32 already, "
                "so `.to` returns the parameter itself.",
            ),
        },
        _trained_scales,
        "same",
    ),
    Question(
        "sir-last-gradients",
        _WHOSE_IS_NONE,
        {
            "only s": Choice(
                "That of `S`, but not those of `beta` and `gamma`.",
                "`derivative` never names `self.S`, but it does not need to. `S` enters through the initial "
                "state, and backward follows the solver all the way back to it.",
            ),
            "nobody": Choice(
                "All three parameters have a gradient.",
                "Every path from a parameter to the loss is made of recorded operations.",
            ),
            "all three": Choice(
                "Those of `S`, `beta` and `gamma`.",
                "`torch.cat` makes a new tensor, but not a new leaf. Its node leads back to its inputs.",
            ),
        },
        _without_gradient,
        "nobody",
    ),
]
