"""Finding, opening and taking in the files that agents wrote."""
