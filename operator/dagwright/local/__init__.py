"""Running tasks as processes on this machine."""
