"""Small files that a user names: read whole, and replaced whole or not at all."""

from __future__ import annotations

import os

from tracestore.errors import TracestoreError


def read_file(path: str | os.PathLike[str], help: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError as error:
        raise TracestoreError(f"{path}: {error.strerror}", help) from None


def replace_file(path: str | os.PathLike[str], data: bytes) -> None:
    """Makes its folder if need be. Raises OSError, and then an older file is as it was."""
    folder = os.path.dirname(path) or "."
    os.makedirs(folder, exist_ok=True)
    draft = os.path.join(folder, f".tracestore-{os.urandom(4).hex()}")
    try:
        with open(draft, "wb") as file:
            file.write(data)
        os.replace(draft, path)
    finally:
        if os.path.exists(draft):
            os.unlink(draft)
