"""The captured sources, as files again."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from itertools import count, takewhile
from pathlib import Path

from tracestore.export.files import new_file, refuse_to_replace
from tracestore.sdk import Content

# As `Reader.evidence` gives them: path, generation, whether that is the latest, and bytes.
Captured = tuple[str, int, bool, Content]

_UNSAFE = re.compile(r'[<>:"|?*\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]|[. ]$')
_PACKED = re.compile(r"\.(gz|zst|zstd)$", re.IGNORECASE)
_DATABASE_PART = re.compile(r"(\.(?:db|sqlite3?)(?:\.\w+)?)#(.*)$", re.IGNORECASE | re.DOTALL)
_LONGEST_NAME = 200


def write(sources: Iterable[Captured], folder: Path, force: bool) -> int:
    """Keeps the folders between the sources, since some formats are read by their layout. Returns how many files."""
    captured = sorted(sources, key=lambda source: not source[2])
    names = [_parts(path, None if is_latest else generation) for path, generation, is_latest, _ in captured]
    levels = zip(*(name[:-1] for name in names), strict=False)
    shared = len(list(takewhile(lambda level: len(set(level)) == 1, levels)))
    targets = [folder.joinpath(*name) for name in _distinct([name[shared:] for name in names])]
    refuse_to_replace(targets, force)
    for target, (*_, content) in zip(targets, captured, strict=True):
        with new_file(target, force) as unfinished, unfinished.open("wb") as file:
            file.writelines(content.blocks())
    return len(targets)


def _parts(path: str, earlier_generation: int | None) -> list[str]:
    """Names that stay inside the folder, whatever an archive or a database called its members."""
    path = _DATABASE_PART.sub(lambda part: f"{part[1]}/{part[2].replace('/', '_')}.jsonl", path)
    # What is captured is the unpacked content.
    *folders, name = re.split(r"!?/|\\", _PACKED.sub("", path))
    name = "stdin" if name in ("", "-") else name
    if earlier_generation is not None:
        name = _marked(name, f".earlier-{earlier_generation}")
    safe = (_UNSAFE.sub("_", part) for part in (*folders, name) if part)
    return [part.encode()[-_LONGEST_NAME:].decode(errors="ignore") for part in safe]


def _distinct(names: list[list[str]]) -> list[list[str]]:
    """Also where the file system ignores case, or one source's name is another's folder."""
    taken = {"/".join(name[:end]).casefold() for name in names for end in range(1, len(name))}
    distinct = []
    for *folders, name in names:
        choices = ([*folders, _marked(name, f"-{number}") if number > 1 else name] for number in count(1))
        distinct.append(next(choice for choice in choices if "/".join(choice).casefold() not in taken))
        taken.add("/".join(distinct[-1]).casefold())
    return distinct


def _marked(name: str, mark: str) -> str:
    stem, extension = os.path.splitext(name)
    return stem + mark + extension
