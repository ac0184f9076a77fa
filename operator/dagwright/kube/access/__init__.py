"""Which API server to reach, by which route and as whom. The rules are those of kubectl."""
