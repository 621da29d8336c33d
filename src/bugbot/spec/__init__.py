"""`bugbot spec`: find the flaws of an API design by running a model of it."""
