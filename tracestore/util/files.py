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


def replace_file(path: str | os.PathLike[str], data: bytes, help: str) -> None:
    """Makes its folder if need be, and writes through a link."""
    folder = os.path.dirname(real := os.path.realpath(path))
    draft = os.path.join(folder, f".tracestore-{os.urandom(4).hex()}")
    try:
        os.makedirs(folder, exist_ok=True)
        with open(draft, "wb") as file:
            file.write(data)
        os.replace(draft, real)
    except OSError as error:
        raise TracestoreError(f"{path} cannot be written, and is as it was: {error.strerror}", help) from None
    finally:
        if os.path.exists(draft):
            os.unlink(draft)
