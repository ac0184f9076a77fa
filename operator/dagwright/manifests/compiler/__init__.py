"""Turns the DAGs of one Python file into manifests, in a process of its own. It loads nothing heavy."""
