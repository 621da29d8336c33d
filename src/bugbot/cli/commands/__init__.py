"""One module for each command, which it offers as `command`. Only the one that is run gets imported."""
