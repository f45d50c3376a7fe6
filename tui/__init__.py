"""Textual screens and widgets."""

import os

# Textual reads this on import. At its default of 60, a key's repaint waits up to 17 ms for the next frame.
os.environ.setdefault("TEXTUAL_FPS", "250")
