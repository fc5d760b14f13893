"""One module a lesson, each with a list named QUESTIONS."""
