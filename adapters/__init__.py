"""One module or folder per log format."""
