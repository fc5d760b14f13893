"""One module a lesson. Any class here with an `id` is an exercise."""
