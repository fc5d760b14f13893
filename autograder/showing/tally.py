"""The end of a lesson: what is solved, what is left, and the lesson that follows."""

from autograder.course.standing import Standing
from autograder.showing.panels import GOOD, NEUTRAL, link, panel, paragraph, table
from autograder.showing.progress import HEADINGS, Address, marks_html, of_kind, solved, task_address

_LAST = "This is the last lesson that is installed. For fresh puzzles, run the drill on the welcome page."


def tally_forms(standing: Standing, index: int, address: Address) -> tuple[str, str]:
    """Of the lesson at `index`, as text and as HTML."""
    lesson, tasks = standing.lessons[index]
    due = [task for task in tasks if task.is_due]
    heading = f"{lesson.title}: {'not finished yet' if due else 'finished'}."
    groups = {name: group for kind, name in HEADINGS.items() if (group := of_kind(tasks, kind))}
    counts = {name: f"{solved(group)} of {len(group)}" for name, group in groups.items()}
    lines = [f"  {name}: {count}" for name, count in counts.items()]
    html = table([[name, counts[name], marks_html(group)] for name, group in groups.items()])
    if due:
        lines.append(f"Still to solve: {', '.join(task.label for task in due)}.")
        links = ", ".join(link(task.label, task_address(address(lesson), lesson, task)) for task in due)
        html += f'<div style="margin-top:.4em">Still to solve: {links}.</div>'
    if index + 1 < len(standing.lessons):
        following, _ = standing.lessons[index + 1]
        lines.append(f"Next lesson: {following.title}.")
        target = address(following)
        how = link(following.title, target) + ("" if target else f". Open {following.path.name}")
        html += f'<div style="margin-top:.4em"><b>Next lesson: {how}.</b></div>'
    else:
        lines.append(_LAST)
        html += paragraph(_LAST)
    return "\n".join([heading, *lines]), panel(NEUTRAL if due else GOOD, heading, html)
