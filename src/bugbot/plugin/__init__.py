"""What the Claude Code plugin needs from the engine. Nothing here depends on a mode or a role."""
