"""Python objects as a log holds them: calls, tools, and whole runs in memory."""
