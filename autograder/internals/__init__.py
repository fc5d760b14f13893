"""Every private PyTorch API that the package uses. Each has a canary in tests/internals."""
