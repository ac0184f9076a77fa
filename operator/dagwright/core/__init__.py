"""Pure decisions. Nothing here reads the time of day, a file or the network."""
