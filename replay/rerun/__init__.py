"""What a rerun decides: which recorded request a new one is, and which calls it must not hand to the agent."""
