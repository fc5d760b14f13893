"""From the measurements of a repair or a case to a verdict."""
