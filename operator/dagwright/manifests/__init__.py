"""Reading users' YAML, JSON and Python files as resources."""
