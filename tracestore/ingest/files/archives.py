"""Unpacks zip and tar files. Members get numbered temporary files: their names never decide where we write."""

from __future__ import annotations

import os
import posixpath
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from typing import IO, TYPE_CHECKING

import zstandard

from tracestore.errors import UnreadableLog
from tracestore.ingest.files.listing import Candidate, display_path
from tracestore.ingest.files.opening import file_content
from tracestore.ingest.report import Result
from tracestore.util.content import Content
from tracestore.util.decompression import BLOCK, Decompressed, check_expansion, is_compressed
from tracestore.util.scratch import scratch_folder

if TYPE_CHECKING:
    from zipfile import ZipFile, ZipInfo

_ZIP_ZSTD = 93
MAX_MEMBERS = 200_000
MAX_DEPTH = 3
Member = tuple[str, Iterable[bytes]]


def unpack_archives(
    files: list[Candidate], results: dict[str, list[Result]], cleanup: ExitStack
) -> dict[Candidate, str]:
    """The files to read, each with the path of the file that it came from. Failures go to `results`."""
    unpacked: dict[Candidate, str] = {}
    queue = [(file, file.path, file.size, 0) for file in files]
    written: dict[str, int] = {}
    for file, origin, packed_size, depth in queue:
        try:
            kind = _archive_kind(file.file)
        except (OSError, UnreadableLog):
            kind = None  # Reading it as a log reports that.
        if kind is None:
            unpacked[file] = origin
            continue
        try:
            if depth == MAX_DEPTH:
                raise UnreadableLog(f"archives are nested deeper than the limit of {MAX_DEPTH}", "unpack it yourself")
            folder = cleanup.enter_context(scratch_folder())
            members = _extract(file, kind, folder, packed_size, written.get(origin, 0))
        except UnreadableLog as error:
            results[origin].append(Result(file.path, "failed", error.message, error.help))
            continue
        written[origin] = written.get(origin, 0) + sum(member.size for member in members)
        queue += [(member, origin, packed_size, depth + 1) for member in members]
    return unpacked


def _archive_kind(path: str) -> str | None:
    with open(path, "rb", buffering=0) as file:
        head = file.read(512)
        if is_compressed(Content(head)):
            head = Decompressed(file_content(file)).head
        elif head.startswith(b"PK\x03\x04"):
            return None if is_workbook(path) else "zip"
    return "tar" if head[257:263] in (b"ustar\0", b"ustar ") and b"\0" in head[:157] else None


def is_workbook(path: str) -> bool:
    """A spreadsheet is a zip file too, but its members would tell the user nothing."""
    return path.lower().endswith((".xlsx", ".xlsm", ".ods"))


def _extract(archive: Candidate, kind: str, folder: str, packed_size: int, written: int) -> list[Candidate]:
    import tarfile
    import zipfile

    members: dict[str, Candidate] = {}
    try:
        for number, (name, blocks) in enumerate(
            _zip_members(archive.file) if kind == "zip" else _tar_members(archive.file)
        ):
            if number == MAX_MEMBERS:
                raise UnreadableLog(f"it has more members than the limit of {MAX_MEMBERS:,}", "unpack it yourself")
            with open(os.path.join(folder, str(number)), "wb") as file:
                for block in blocks:
                    written += file.write(block)
                    check_expansion(packed_size, written)
                path = f"{archive.path}!{display_path(posixpath.normpath('/' + name.lstrip('/')))}"
                path += f"~{number}" * (path in members)
                members[path] = Candidate(path, file.name, file.tell(), "", named=False)
    except (zipfile.BadZipFile, tarfile.TarError, zlib.error, EOFError, RuntimeError, ValueError, OSError) as error:
        raise UnreadableLog(
            f"the archive cannot be unpacked ({error})", "check that it is whole and not encrypted"
        ) from None
    for path in [path for path in members if path.endswith("-wal") and path[:-4] in members]:
        os.rename(members.pop(path).file, members[path[:-4]].file + "-wal")
    return sorted(members.values())


def _zip_members(path: str) -> Iterator[Member]:
    import zipfile

    with zipfile.ZipFile(path) as archive:
        for info in archive.infolist():
            if info.compress_type == _ZIP_ZSTD:
                yield info.filename, _zstd_member(archive, info)
            elif not info.is_dir():
                with archive.open(info) as member:
                    yield info.filename, iter(partial(member.read, BLOCK), b"")


def _zstd_member(archive: ZipFile, info: ZipInfo) -> Iterator[bytes]:
    """Inspect packs its logs so. `zipfile` reads that only from Python 3.14, so it is asked for the packed bytes."""
    expected, checksum = info.CRC, 0
    info.compress_type, info.file_size = 0, info.compress_size
    del info.CRC
    with archive.open(info) as packed:
        member = zstandard.ZstdDecompressor().stream_reader(packed, read_across_frames=True)
        try:
            for block in iter(partial(member.read, BLOCK), b""):
                checksum = zlib.crc32(block, checksum)
                yield block
        except zstandard.ZstdError as error:
            raise ValueError(error) from None
    if checksum != expected:
        raise ValueError(f"bad CRC-32 for {info.filename}")


def _tar_members(path: str) -> Iterator[Member]:
    import tarfile

    with open(path, "rb") as packed, ExitStack() as stack:
        file: IO[bytes] = packed
        content = file_content(packed)
        if is_compressed(content):
            file = stack.enter_context(tempfile.TemporaryFile())
            file.writelines((unpacked := Decompressed(content)).blocks())
            if unpacked.damage:
                raise EOFError("it is cut short or damaged")
        file.seek(0)
        with tarfile.open(fileobj=file, mode="r:") as archive:
            for info in archive:
                if info.isfile() and (member := archive.extractfile(info)):
                    yield info.name, iter(partial(member.read, BLOCK), b"")
