"""PyTorch jobs for the tests: small, real, and unaware of stepscope. Each returns what it computed."""
