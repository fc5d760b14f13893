"""Every sharper question, against the run of its case."""

import re

import pytest

from autograder.course.lessons import lessons
from autograder.questions.base import answer_from_run
from autograder.questions.catalogue import QUESTIONS
from autograder.tasks.catalogue import TASKS
from tests.masters import LESSONS, lesson_names, master

USE = re.compile(r'(?:ask\((case_\w+), |predict\((case_\w+), \w+, question=)"([\w-]+)"')
USES = [
    (lesson, asked or predicted, question)
    for lesson in LESSONS
    for cell in master(lesson).cells
    if cell.cell_type == "code"
    for asked, predicted, question in USE.findall(cell.source)
]


def test_each_question_is_asked_once_and_progress_knows_the_unscored_ones():
    assert sorted(question for *_, question in USES) == sorted(QUESTIONS)
    scored = {case.question for lesson in lessons() for case in lesson.cases}
    unscored = (QUESTIONS.keys() - scored) | {task.id for task in TASKS.values() if task.is_practice}
    assert {name for lesson in lessons() for name in lesson.practice} == unscored


@pytest.mark.parametrize(("lesson", "case", "name"), USES, ids=[use[2] for use in USES])
def test_the_run_gives_the_answer_that_the_replies_assume(lesson, case, name):
    question = QUESTIONS[name]
    assert answer_from_run(question, lesson_names(lesson)[case])[0] == question.taught
    replies = [choice.reply for choice in question.choices.values()]
    assert len(set(replies)) == len(replies) >= 2 and all(replies)
    assert all(word == word.lower().strip() for word in question.choices)
