"""Adversarial code review: fresh agents attack a git change until code has validated ALL_CLEAN."""

__version__ = "0.1.0"
