"""Artifacts: their rows, what holds them, and the two places for their bytes."""
