"""The objects of `resource` tasks."""
