"""How each language's code is found, built and tested inside the sandbox."""
