"""`bugbot build`: one agent builds, others attack, until it survives."""
