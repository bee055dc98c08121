"""Shows what the registry holds, and what was read from some data."""
