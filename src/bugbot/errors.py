"""The errors that users are meant to see, and the exit codes."""

EXIT_BUGS, EXIT_USAGE, EXIT_INCOMPLETE, EXIT_INTERRUPTED = 1, 2, 3, 130


class UsageError(Exception):
    """Bad input or settings. The message is one line with the cause and the mend; the exit code is 2."""


class SandboxError(Exception):
    """The sandbox itself is missing or broke, as opposed to a command that failed in it. Says what to do."""
