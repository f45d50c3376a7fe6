from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import click

from tracestore.cli.opening import open_paths, split_reference
from tracestore.cli.options import current_settings, input_format_option, json_option, subcommand
from tracestore.cli.output import echo, print_error, print_json
from tracestore.cli.reports.diff import snapshot_lines, steps_as_json
from tracestore.errors import TracestoreError
from tracestore.model import Session
from tracestore.replay.diff.align import Alignment
from tracestore.replay.diff.options import LEVELS, Options, configured_ignores
from tracestore.replay.diff.snapshot import EXTENSION, DamagedSnapshot, Snapshot, read_snapshot
from tracestore.util.content import text_of_file
from tracestore.util.files import read_file, replace_file
from tracestore.util.text import printable

_LOG_ENDINGS = re.compile(r"(?<=.)(?:\.(?:jsonl?|ndjson|csv|tsv|log|pb|db|sqlite3?|gz|zstd?|zip|tar|tgz))+$", re.I)
_COLOURS = {"same": "green", "written": "cyan", "updated": "cyan", "differs": "red", "missing": "red"}


@dataclass
class _Result:
    status: str
    alignment: Alignment | None = None
    note: str | None = None


@subcommand("snapshot runs/tram.jsonl --update", "snapshot runs/tram.jsonl")
@click.argument("paths", nargs=-1, required=True, metavar="PATH...")
@click.option("--update", is_flag=True, help="Write the snapshots that are missing or differ.")
@click.option(
    "--dir", "folder", default="trace-snapshots", metavar="DIR", show_default=True, help="Where they are kept."
)
@click.option("--level", type=click.Choice(LEVELS), help="As for diff. Default: the snapshot's own, else actions.")
@click.option("--ignore", metavar="FIELD", multiple=True, help="As for diff. Default: the snapshot's own.")
@json_option
@input_format_option
def command(
    paths: tuple[str, ...], update: bool, folder: str, level: str | None, ignore: tuple[str, ...], as_json: bool
) -> int:
    """Hold runs against stored snapshots; exit 1 on a difference or a missing snapshot.

    Each PATH is a log, a folder of logs or PATH#NAME, and has one snapshot: runs/tram.jsonl has DIR/tram.trace.
    """
    configured = configured_ignores(current_settings())
    reports, status = [], 0
    for file, path in _files_of(paths, Path(folder)).items():
        try:
            result = _hold(_sessions(path), file, level, ignore, configured, update)
        except (TracestoreError, click.exceptions.Exit) as error:
            if isinstance(error, TracestoreError):  # The other kind has been printed.
                print_error(error.message, error.help)
            result, status = _Result("error"), 2
        status = max(status, result.status in ("differs", "missing"))
        if as_json:
            steps = steps_as_json(result.alignment) if result.alignment else []
            reports.append({"path": path, "snapshot": str(file), "status": result.status, "steps": steps})
        else:
            _print(path, file, result)
    if as_json:
        print_json(reports)
    elif status == 1:
        echo("help: if the runs are right, add --update and commit the snapshots", err=True)
    return int(status)


def _files_of(references: Sequence[str], folder: Path) -> dict[Path, str]:
    files: dict[Path, str] = {}
    for reference in references:
        path, session = split_reference(reference)
        name = "stdin" if path == "-" else _LOG_ENDINGS.sub("", os.path.basename(os.path.abspath(path or reference)))
        name += "." + re.sub(r"[^\w.-]+", "_", session) if path and session else ""
        file = folder / f"{name}.{EXTENSION}"
        if files.setdefault(file, reference) != reference:
            message = f"{files[file]} and {reference} would share the snapshot {file}"
            raise TracestoreError(message, "give the folder that holds both, or run each with a --dir of its own")
    return files


def _sessions(reference: str) -> list[Session]:
    path, session = split_reference(reference)
    with open_paths([path or reference]) as (store, _):
        sessions = [store.read.session(store.read.resolve(session))] if session else list(store.read.sessions())
    if not sessions:
        raise TracestoreError(f"{reference} holds no session", "give the log of a run")
    return sessions


def _hold(
    sessions: list[Session],
    file: Path,
    level: str | None,
    ignore: tuple[str, ...],
    configured: Sequence[str],
    update: bool,
) -> _Result:
    stored = _stored(file, update)
    before = stored.options if stored else Options()
    current = Snapshot.of(sessions, Options(level or before.level, ignore or before.ignore), configured)
    if stored is None:
        result = _Result("missing")
    elif current.options.level != before.level:
        result = _Result("differs", note=f"the snapshot is of level {before.level}, not {level}")
    else:
        alignment = current.against(stored, configured)
        result = _Result("same" if alignment.same else "differs", alignment)
    if update and (result.status != "same" or current.options != before):
        replace_file(file, current.text().encode(), "give --dir another place")
        result.status = "updated" if stored else "written"
    return result


def _stored(file: Path, update: bool) -> Snapshot | None:
    if not file.exists():
        return None
    try:
        return read_snapshot(text_of_file(read_file(file, "give --dir a folder that can be read"), file), str(file))
    except DamagedSnapshot:
        if update:
            return None
        raise


def _print(path: str, file: Path, result: _Result) -> None:
    status = click.style(f"{result.status:<8}", fg=_COLOURS.get(result.status, "red"), bold=True)
    echo(status + printable(f"{file}  from {path}" + (f": {result.note}" if result.note else "")))
    if result.alignment and not result.alignment.same:
        echo("\n".join(["", *snapshot_lines(result.alignment), ""]))
