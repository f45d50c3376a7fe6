"""The append-only event log: its bytes, its back ends and what its streams mean."""
