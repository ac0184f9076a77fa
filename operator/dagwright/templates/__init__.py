"""Checking and rendering templates, within limits."""
