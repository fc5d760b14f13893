"""Writes a student's work back into the lesson's own cells, as the notebook that Formgrader opens."""

import copy
import re
from collections import defaultdict
from typing import Any

from autograder.classroom.lesson import Lesson
from autograder.classroom.recovery.matching import Matched
from autograder.classroom.running.steps import Output, Result
from autograder.classroom.scoring import Scored


def autograded_notebook(lesson: Lesson, release: dict[str, Any], scored: Scored) -> dict[str, Any]:
    notebook = copy.deepcopy(release)
    cells, reading, outcome = notebook["cells"], scored.copy.reading, scored.outcome
    placed = {}
    for question in lesson.questions:
        cells[question.index]["source"] = ""
        for answer in reading.answers[question.id][:1]:
            placed[answer.position] = question.index
            outputs = _outputs(outcome.cells.get(answer.position, Result()))
            cells[question.index] |= {"source": answer.cell.source, "outputs": outputs}
        for test in question.tests:
            result = outcome.tests.get(test.id, Result(error="NotAttempted: there is no answer cell"))
            cells[test.index] |= {"source": lesson.master[test.index].source, "outputs": _outputs(result)}

    own: dict[int, list[dict[str, Any]]] = defaultdict(list)
    place = -1
    for matched in reading.cells:
        place = placed.get(matched.position, place if matched.index is None else matched.index)
        if matched.position not in placed and not matched.unchanged and matched.cell.source.strip():
            own[place].append(_own_cell(matched, outcome.cells.get(matched.position, Result())))
    notebook["cells"] = own[-1] + [cell for index, ours in enumerate(cells) for cell in (ours, *own[index])]
    return notebook


def as_submitted(notebook: dict[str, Any]) -> dict[str, Any]:
    cells = [cell | {"outputs": []} if "outputs" in cell else cell for cell in notebook["cells"]]
    return notebook | {"cells": cells}


def _own_cell(matched: Matched, result: Result) -> dict[str, Any]:
    cell, source = {"id": f"student-{matched.position + 1}", "metadata": {}}, matched.cell.source
    if matched.code:
        return cell | {
            "cell_type": "code",
            "source": source,
            "execution_count": None,
            "outputs": _outputs(result),
        }
    # Fenced, or Formgrader would run any script in it with the instructor's login.
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", source))])
    return cell | {"cell_type": "markdown", "source": f"{fence}text\n{source}\n{fence}"}


def _outputs(result: Result) -> list[Output]:
    """nbgrader scores a test by these: any error, or anything on stderr, is a failure."""
    outputs = [
        output | {"name": "stdout"} if output["output_type"] == "stream" else output
        for output in result.outputs + result.hidden_outputs
    ]
    if not result.passed:
        line = f"Stopped: the code {result.stopped}" if result.stopped else result.error
        name, _, message = line.partition(": ")
        outputs.append({"output_type": "error", "ename": name, "evalue": message, "traceback": [line]})
    return outputs
