"""What only `resource` tasks need: their objects' names and marks, the built-in conditions, and the port to them."""
