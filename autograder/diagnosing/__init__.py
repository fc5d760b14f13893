"""From the trace of any run to findings."""
