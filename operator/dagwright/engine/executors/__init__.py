"""One executor for each kind of task. `Executors` in `registry.py` says which."""
