"""Node: finding the packages, and running vitest, jest, mocha and node:test."""
