"""Hooks that turn PyTorch's calls into events and readings. They judge nothing."""
