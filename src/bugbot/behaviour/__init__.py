"""The behaviour diff: the same calls on base and on head, with no model."""
