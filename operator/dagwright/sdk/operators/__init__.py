"""The kinds of task that a DAG file can declare."""
