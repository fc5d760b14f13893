"""Graph pictures, and the same in words."""
