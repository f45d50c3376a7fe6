"""Looking after a store: audit, backup and push."""
