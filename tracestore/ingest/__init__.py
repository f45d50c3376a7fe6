"""From files to events: find sources, capture them, decode them and append the difference."""
