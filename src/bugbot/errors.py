"""The one error that users are meant to see."""


class UsageError(Exception):
    """Bad input or settings. The message is one line with the cause and the mend; the exit code is 2."""
