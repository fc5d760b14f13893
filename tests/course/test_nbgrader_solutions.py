import nbformat

from tests.course.stock import autograde, lessons_to_grade
from tests.masters import notebook_path


def test_a_solution_scores_full_marks(tmp_path, request):
    lessons = lessons_to_grade(request)
    scores = autograde(
        tmp_path, {("solved", x): nbformat.read(notebook_path("solutions", x), 4) for x in lessons}
    )
    assert {key: score for key, (score, most) in scores.items() if not score == most > 0} == {}
    released = {path.suffix for path in (tmp_path / "release").rglob("*") if path.is_file()}
    assert released == {".ipynb"}
