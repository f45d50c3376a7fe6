"""Printing: data to stdout, everything else to stderr, and log text never as escape codes."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterable, Sequence
from typing import Any

import click

from tracestore.util.text import printable


def echo(text: str = "", *, err: bool = False) -> None:
    """Prints text that `click.style` may have coloured. Any log text in it must already be `printable`."""
    click.echo(text, err=err, color=False if os.environ.get("NO_COLOR") else None)


def print_error(message: str, help: str | None = None) -> None:
    echo(click.style("error: ", fg="red", bold=True) + printable(message), err=True)
    if help:
        echo(click.style("help: ", fg="cyan", bold=True) + printable(help), err=True)


def print_warning(message: str) -> None:
    echo(click.style("warning: ", fg="yellow", bold=True) + printable(message), err=True)


def json_of(value: Any, *, one_line: bool = False) -> bytes:
    import orjson

    options = (0 if one_line else orjson.OPT_INDENT_2) | orjson.OPT_NON_STR_KEYS
    data = orjson.dumps(value, default=_jsonable, option=options)
    if not data.isascii() or b"\x7f" in data:
        # JSON allows DEL, the C1 controls and the marks that reorder text, but a terminal would obey them.
        raw = rb"\x7f|\xc2[\x80-\x9f]|\xe2\x80[\xa8-\xae]|\xe2\x81[\xa6-\xa9]"
        data = re.sub(raw, lambda found: b"\\u%04x" % ord(found[0].decode()), data)
    return data


def print_json(value: Any, *, one_line: bool = False) -> None:
    sys.stdout.flush()
    sys.stdout.buffer.writelines((json_of(value, one_line=one_line), b"\n"))


def _jsonable(value: Any) -> Any:
    if isinstance(value, tuple) and hasattr(value, "_asdict"):
        return value._asdict()
    if isinstance(value, (set, frozenset)):
        return sorted(value)
    if isinstance(value, bytes):
        return value.hex()
    raise TypeError(type(value).__name__)


def nearby(path: str) -> str:
    """A path as short as it can be told from here."""
    here = os.getcwd().rstrip(os.sep) + os.sep
    return path.removeprefix(here) if here != os.sep else path


def terminal_width() -> int | None:
    """None in a pipe or a file, where nothing is cut."""
    import shutil

    return shutil.get_terminal_size().columns if sys.stdout.isatty() else None


def print_table(
    headers: Sequence[str],
    rows: Iterable[Sequence[Any]],
    colours: Sequence[Sequence[str | None]] = (),
    whole: Sequence[str] = (),
) -> None:
    """Aligned by cells, so that Japanese lines up. Numbers go right, None is `-`, and the widest columns give way.

    The columns named in `whole` are never cut.
    """
    from rich.cells import cell_len, set_cell_size

    rows = list(rows)
    cells = [[_cell(value) for value in row] for row in [headers, *rows]]
    columns = range(len(headers))
    right = [all(isinstance(row[at], (int, float, Figure, type(None))) for row in rows) for at in columns]
    widths = [max(cell_len(row[at]) for row in cells) for at in columns]
    if room := terminal_width():
        flexible = [at for at in columns if not right[at] and headers[at] not in whole]
        while flexible and sum(widths) + 2 * len(widths) - 2 > room:
            widest = max(flexible, key=lambda at: (widths[at] * (1 + (at > 0)), at))
            if widths[widest] <= 8:
                break
            widths[widest] -= max(1, (widths[widest] - room) // 2)
    for number, row in enumerate(cells):
        line = []
        for at, text in enumerate(row):
            gap = widths[at] - cell_len(text)
            shown = set_cell_size(text, widths[at] - 1) + "…" if gap < 0 else text
            if number == 0:
                shown = click.style(shown, bold=True)
            elif colours and (colour := colours[number - 1][at]):
                shown = click.style(shown, fg=colour)
            line.append(" " * gap + shown if right[at] else shown + " " * gap)
        echo("  ".join(line).rstrip())


class Figure(str):
    """A formatted number, which a table aligns like one."""


def _cell(value: Any) -> str:
    if value is None:
        return "-"
    text = f"{value:.10g}" if isinstance(value, float) else value.hex() if isinstance(value, bytes) else str(value)
    return text if text.isprintable() else printable(" ".join(text.split()))
