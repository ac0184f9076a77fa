"""Templates: sandboxed Jinja2 with Airflow's names, in which a value stays data and no Dag can stall the operator.

`renderer` is the way in. `worker` and what it imports also run in the worker processes, and stay clear of the resource
models so that those start quickly.
"""
