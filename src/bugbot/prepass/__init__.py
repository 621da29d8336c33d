"""Checks that need no model: linters and the repository's own tests, head against base."""
