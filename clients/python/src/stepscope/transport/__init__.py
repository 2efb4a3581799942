"""Carries readings and findings to the server and to `stepscope run`. It knows no framework."""
