"""The proxy before a model, and what writes, reads back and edits its recordings. `model_calls` is their format."""
