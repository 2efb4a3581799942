"""Watches a jitted step of JAX from the outside, and runs it again a primitive at a time to explain it."""
