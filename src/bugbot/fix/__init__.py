"""Fixing on a side branch: scoped edits, tests, verifiers, and `apply`."""
