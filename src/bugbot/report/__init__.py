"""Reports. One `Report` is built from the state; each format is a writer over it."""
