"""What agents can do. Each tool is written once, and served over MCP and as `bugbot tool`."""
