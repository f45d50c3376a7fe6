"""What a session put before a reader: its stories, their claims, and each claim's verdict."""
