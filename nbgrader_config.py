c = get_config()  # noqa: F821

c.CourseDirectory.course_id = "backward-twice"
# nbgrader copies every other file beside a notebook to the learners, and the master holds the answers.
c.CourseDirectory.ignore = [".ipynb_checkpoints", "*.pyc", "__pycache__", "feedback", "*.py"]
# An answer cell starts as the broken loop, which stands above the solution region.
c.ClearSolutions.code_stub = {"python": ""}
c.Execute.timeout = 120
