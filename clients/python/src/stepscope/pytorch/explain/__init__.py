"""Traces and replays steps. It runs only for a suspected fault, or on request."""
