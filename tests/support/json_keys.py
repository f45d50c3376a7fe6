"""The keys of a command's JSON, as paths such as `.findings[].rule`."""

# What is under these comes from the log, or is named by it.
_DATA = {"input", "output", "details", "tags", "fields"}


def key_paths(value, path=""):
    if isinstance(value, list):
        return {found for entry in value for found in key_paths(entry, path + "[]")}
    if not isinstance(value, dict):
        return set()
    inner = (key_paths(entry, f"{path}.{key}") for key, entry in value.items() if key not in _DATA)
    return {f"{path}.{key}" for key in value}.union(*inner)
