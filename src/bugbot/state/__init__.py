"""The state file: all that a run knows. Only the engine writes it."""
