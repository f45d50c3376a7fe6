"""State at a step, breakpoints, provenance, diff, playback and comparison. No user interface."""
