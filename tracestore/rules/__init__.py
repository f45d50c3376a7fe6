"""Rules: pure functions that hold a session's claims against its actions."""
