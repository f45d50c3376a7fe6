"""What a session had seen, read and concluded at each step."""
