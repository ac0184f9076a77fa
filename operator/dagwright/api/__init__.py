"""The REST API: each operation as a model of its arguments, beside the answer that it gives.

Importing these loads no database or HTTP library. Names, messages, values and logs come from users: show them as text.
"""
