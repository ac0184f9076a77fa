"""Turns events into decisions, commits them, and only then acts."""
