"""`record`, `rerun` and their pytest fixture: the proxy of adapters/ joined to the matching of replay/."""
