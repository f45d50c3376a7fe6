"""What `check` decides: which findings count, and whether they fail the run."""
