"""Live capture: the MCP server, the MCP proxy and the OTLP receiver."""
