"""What a file's top-level code reads from outside: variables, the environment and connections.

A value that the settings give is used, and frozen for the pod's import. A secret, or a variable whose value is not
known, is a placeholder that can be passed to tasks but not looked at.
"""
