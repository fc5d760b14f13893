"""What `run_autograder` runs: one submission to Gradescope's `results.json`."""

import json
import sys
from pathlib import Path
from typing import Any

from autograder.classroom.intake.files import open_download
from autograder.classroom.intake.uploads import load_upload
from autograder.classroom.jobs import setup_for
from autograder.classroom.lesson import Lesson, Test, load_lesson
from autograder.classroom.limits import Limits, Ungradable
from autograder.classroom.recovery.copies import choose_copies
from autograder.classroom.running.pools import local_pool
from autograder.classroom.scoring import Mark, score


def gradescope_results(lesson: Lesson, submission: Path) -> dict[str, Any]:
    with open_download(submission) as entries:
        upload = load_upload([entry for entry in entries if entry.open])
    try:
        choice = choose_copies(lesson, upload)
        setup = setup_for(lesson, [submission], Limits(), sandbox=True, spawn=False)
        with local_pool(setup, 1) as pool:
            scored = score(
                lesson, choice, pool.submit([copy.reading.plan for copy in choice.copies]).result()
            )
    except Ungradable as error:
        # Gradescope has no empty score: without a number it shows the student no message at all.
        output = f"NOT GRADED: {error}.\nThe 0 is only a placeholder. Fix this and submit again."
        return {"score": 0, "output": output, "output_format": "text", "extra_data": {"status": "review"}}
    tests = [_test(test, scored.marks[test.id]) for test in lesson.tests]
    total = sum(test["score"] for test in tests)
    return {"score": total, "output": "\n".join(scored.notes), "output_format": "text", "tests": tests}


def _test(test: Test, mark: Mark) -> dict[str, Any]:
    return {
        "name": test.id,
        "score": test.points * mark.passed,
        "max_score": test.points,
        "status": "passed" if mark.passed else "failed",
        "output": "\n".join([*mark.texts, mark.remark]).strip(),
        "output_format": "text",
        "visibility": "visible",
    }


if __name__ == "__main__":
    course, name, folder, target = sys.argv[1:]
    results = gradescope_results(load_lesson(Path(course).resolve(), name), Path(folder))
    Path(target).write_text(json.dumps(results, indent=1), encoding="utf-8")
