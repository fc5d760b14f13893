"""The learner's notebooks and progress. Nothing here imports torch."""
