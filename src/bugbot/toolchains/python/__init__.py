"""Python: finding the interpreter, and running pytest, unittest and Django tests."""
