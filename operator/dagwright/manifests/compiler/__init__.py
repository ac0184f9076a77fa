"""Turns the DAGs of one Python file into manifests. It runs in a subprocess, and avoids slow imports."""
