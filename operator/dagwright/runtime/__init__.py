"""What runs inside a task's pod. It needs only the standard library of Python 3.9, the SQL runner aside."""
