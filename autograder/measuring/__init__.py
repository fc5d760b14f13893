"""Watches code run, and yields plain data that holds no tensor, node or traceback."""
