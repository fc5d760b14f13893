"""Fresh prediction puzzles, made from the ideas of the course."""
