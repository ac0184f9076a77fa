"""Programs that write the repository's generated files. `make generate` runs them."""
