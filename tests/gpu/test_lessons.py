import pytest

from autograder.exercises.catalogue import EXERCISES
from tests.kernels import executed, text_of, trouble_in
from tests.masters import LESSONS, notebook_path

MEMORY = "07-memory-across-epochs"


@pytest.mark.cuda
@pytest.mark.parametrize(
    "lesson", [x if x == MEMORY else pytest.param(x, marks=pytest.mark.thorough) for x in LESSONS]
)
def test_a_solution_passes_and_shows_cuda_memory(lesson, tmp_path):
    notebook = executed(notebook_path("solutions", lesson), tmp_path, AUTOGRADER_DEVICE=None)
    assert trouble_in(notebook) == {}
    checks = [text_of(cell) for cell in notebook.cells if cell.id.removeprefix("check-") in EXERCISES]
    assert checks or lesson.startswith("12-")  # its tasks are no loops
    assert all("passed" in text and "Peak CUDA memory on" in text for text in checks), checks
