"""`bugbot probe`: rounds of hypotheses about one module, and a test file for it."""
