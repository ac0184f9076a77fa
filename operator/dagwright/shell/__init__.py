"""Writes values into shell commands so that they cannot run as code.

Both the operator's templates and a task's pod use it, so it needs only the standard library of Python 3.9.
"""
