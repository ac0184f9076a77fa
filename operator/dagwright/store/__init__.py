"""The database: what happened, as opposed to what was asked for."""
