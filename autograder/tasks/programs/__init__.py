"""Small random autograd programs on single numbers: made from a seed, run on any engine, and shrunk."""
