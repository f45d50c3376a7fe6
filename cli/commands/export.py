from __future__ import annotations

import codecs
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

import click

from tracestore.cli.opening import open_existing_store, open_logs, open_session, split_reference
from tracestore.cli.options import input_format_option, subcommand
from tracestore.cli.output import echo
from tracestore.errors import TracestoreError
from tracestore.export.files import new_file
from tracestore.util.text import counted, printable

if TYPE_CHECKING:
    from tracestore.export.masked_sessions import Family
    from tracestore.store import Store

# Each is the module of that name in tracestore.export.
STREAMED = ("native", "atif", "otlp", "markdown", "csv")
NEEDS_OUT = {"sqlite": "FILE", "parquet": "FOLDER", "raw": "FOLDER"}
_BY_EXTENSION = {
    ".md": "markdown",
    ".csv": "csv",
    ".db": "sqlite",
    ".sqlite": "sqlite",
    ".sqlite3": "sqlite",
    ".parquet": "parquet",
}
# A store, and the sessions named in it. None is all of them.
Chosen = tuple["Store", list[str] | None]


@subcommand("export SESSION --format markdown", "export --out runs.db")
@click.argument("sessions", nargs=-1, metavar="[SESSION]...")
@click.option(
    "--format", type=click.Choice([*STREAMED, *NEEDS_OUT]), help="Default: by --out's extension, else native."
)
@click.option("--out", "-o", metavar="PATH", help="The file or folder to write. Default: standard output.")
@click.option("--no-mask", is_flag=True, help="Leave keys and tokens as they are.")
@click.option("--force", is_flag=True, help="Replace files that exist.")
@input_format_option
def command(sessions: tuple[str, ...], format: str | None, out: str | None, no_mask: bool, force: bool) -> None:
    """Write sessions with their subagents, or the whole store, in another format.

    A SESSION is an id, a unique prefix, a name, or a log's path. Keys and tokens are masked in every format but raw.

    \b
    native    JSON Lines that `ingest` reads back without loss
    atif      a trajectory for each session, one a line
    otlp      OpenTelemetry traces as JSON, one request a line
    markdown  to paste into a bug report or a model
    csv       a row for each session
    sqlite    a plain database, for Datasette (--out FILE)
    parquet   files by date, for DuckDB or Spark (--out FOLDER)
    raw       the captured sources, byte for byte (--out FOLDER)
    """
    target = None if out in (None, "-") else Path(out or ".")
    format = format or _BY_EXTENSION.get(target.suffix.lower() if target else "", "native")
    if target is None and format in NEEDS_OUT:
        raise TracestoreError(f"`{format}` cannot be written to standard output", f"add --out {NEEDS_OUT[format]}")
    with ExitStack() as stack:
        chosen = _choose(sessions, stack)
        if target is not None and format == "raw":
            written = counted(_write_raw(chosen, target, force), "file")
        else:
            exported: set[str] = set()
            _write(_families(chosen, not no_mask, exported), format, target, force)
            written = counted(len(exported), "session")
    if target is not None:
        echo(printable(f"wrote {written} to {target}"), err=True)


def _choose(references: Sequence[str], stack: ExitStack) -> list[Chosen]:
    split = [split_reference(reference) for reference in references]
    chosen: list[Chosen] = []
    if paths := [path for path, session in split if path and session is None]:
        chosen.append((stack.enter_context(open_logs(paths)), None))
    for reference, (path, session) in zip(references, split, strict=True):
        if path and session is not None:
            store, id = stack.enter_context(open_session(reference))
            chosen.append((store, [id]))
    if (names := [session or "" for path, session in split if path is None]) or not references:
        store = stack.enter_context(open_existing_store())
        chosen.append((store, [store.read.resolve(name) for name in names] or None))
    return chosen


def _families(chosen: list[Chosen], masked: bool, exported: set[str]) -> Iterator[Family]:
    """Each session once, even where it is named along with its parent."""
    from tracestore.export.masked_sessions import families

    roots = [
        (store, store.read.session_ids(roots_only=True) if ids is None else _topmost(store, ids))
        for store, ids in chosen
    ]
    if not any(ids for _, ids in roots):
        raise TracestoreError("there are no sessions to export", "`tracestore ingest PATH` reads logs into the store")

    def each() -> Iterator[Family]:
        for store, ids in roots:
            for family in families(store, (id for id in ids if id not in exported), masked):
                exported.update(session.id for session in family.root.family())
                yield family

    return each()


def _topmost(store: Store, ids: list[str]) -> list[str]:
    below = {inner for id in ids for inner in store.read.family_tags([id]) if inner != id}
    return [id for id in ids if id not in below] or ids


def _write(families: Iterator[Family], format: str, target: Path | None, force: bool) -> None:
    module = import_module(f"tracestore.export.{format}")
    if target is None:
        _print(module.render(families))
    elif format == "parquet":
        module.write(families, target, force)
    else:
        with new_file(target, force) as unfinished:
            if format == "sqlite":
                module.write(families, unfinished)
                return
            with unfinished.open("wb") as file:
                # Without the mark, Excel reads a CSV file in the machine's own encoding.
                file.write(codecs.BOM_UTF8 if format == "csv" else b"")
                file.writelines(module.render(families))


def _print(chunks: Iterable[bytes]) -> None:
    if sys.stdout.isatty():
        chunks = (printable(chunk.decode()).encode() for chunk in chunks)
    sys.stdout.flush()
    sys.stdout.buffer.writelines(chunks)


def _write_raw(chosen: list[Chosen], folder: Path, force: bool) -> int:
    from tracestore.export import raw

    sources: list[raw.Captured] = []
    for store, ids in chosen:
        if ids is None:
            sources += store.read.evidence()
            continue
        # Several sessions may come from one source.
        members = sorted(store.read.family_tags(ids))
        sources += {source[:2]: source for member in members for source in store.read.evidence(member)}.values()
    if not sources:
        raise TracestoreError(
            "there are no captured sources to export", "`tracestore ingest PATH` reads logs into the store"
        )
    return raw.write(sources, folder, force)
