"""A custom Function gives `save_for_backward` something that is no tensor."""

from collections.abc import Iterable

from autograder.explaining.accounts.errors import Failure
from autograder.explaining.family import Family
from autograder.explaining.findings import Finding, Kind
from autograder.explaining.source import called_by, last_line_of, lines_of, nearest_call, nodes_in
from autograder.measuring.places import Place, is_users, place_in
from autograder.measuring.variables import locals_of

NOT_A_TENSOR = Kind("non-tensor-saved", "Only tensors can be saved for backward", "12-build-the-engine")


class Saving(Family):
    """PyTorch checks only once `forward` has returned, so the traceback ends at `apply`."""

    kinds = (NOT_A_TENSOR,)

    def explain(self, failure: Failure) -> Iterable[Finding]:
        if not failure.says("save_for_backward can only save variables"):
            return
        lines = _lines_that_save(failure)
        saved_at = lines[0] if len(lines) == 1 else None
        yield NOT_A_TENSOR.at(
            saved_at or failure.place,
            "`save_for_backward` takes tensors and None, and is given something else.",
            "Make an array a tensor with `torch.from_numpy`. Keep a number or any other value as an "
            "attribute, as in `ctx.scale = scale`.",
            (failure.place if saved_at else None, "applies the Function, and raised"),
        )


def _lines_that_save(failure: Failure) -> list[Place]:
    """In the Function's own class. From torch 2.14 no frame tells which that is: then in the file."""
    function = locals_of(failure.frames[0]).get("cls")
    codes = (
        getattr(getattr(function, name, None), "__code__", None) for name in ("forward", "setup_context")
    )
    ends = tuple(last_line_of(code) for code in codes if code and is_users(code.co_filename))
    if own := nearest_call(ends, "save_for_backward"):
        return [own]
    file = failure.place.file
    calls = (node for node in nodes_in(file) if called_by(node) == "save_for_backward")
    return [place_in(file, lines_of(call).start) for call in calls]
