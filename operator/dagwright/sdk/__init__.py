"""Writing DAGs in Python. It needs only the standard library of Python 3.9."""
