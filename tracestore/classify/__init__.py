"""One classifier for all formats: from a tool's bare name and payload to a kind and typed fields."""
