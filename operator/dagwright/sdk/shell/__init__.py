"""Keeping values out of shell code. It is here since the operator and a task's pod both write values into commands."""
