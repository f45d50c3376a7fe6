"""The command that opens the debugger at a finding, fit to be pasted into a shell."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Mapping, Sequence
from functools import cache

from tracestore.cli.opening import split_reference
from tracestore.cli.options import given_options
from tracestore.cli.output import nearby
from tracestore.gate.places import is_piped, real_file
from tracestore.model import Finding
from tracestore.store import Store
from tracestore.util.text import printable
from tracestore.views import lookups

_PASSWORD = re.compile(r"(://[^:/@]*):(?:(?!\?\w+=).)*(?=@)|(?<=[?&])\w*password=[^&]*&?")


class Debugger:
    """`paths` are the logs that a throwaway store was made from. `options` are by default those that were typed."""

    def __init__(self, store: Store, paths: Sequence[str] = (), options: Mapping[str, str] | None = None) -> None:
        self._store = store
        self._paths = [os.path.realpath(path) for path in paths]
        self._options = dict(given_options() if options is None else options)
        for needless in ("--store",) if paths else ("--input-format", "--encoding"):
            self._options.pop(needless, None)
        if "--store" in self._options:
            self._options["--store"] = without_password(self._options["--store"])
        self.short_id = cache(store.read.short_id)
        self._reference = cache(self._in_paths if paths else self._in_store)

    def command(self, finding: Finding) -> str | None:
        """None for a log that came through a pipe, and so cannot be read again."""
        reference = self._reference(finding.session)
        if reference is None:
            return None
        options = ["--at", str(finding.step), *(word for option in self._options.items() for word in option)]
        words = [*options, "--", reference] if reference.startswith("-") else [reference, *options]
        return " ".join(["tracestore tui", *map(shell_quoted, words)])

    def _in_store(self, session: str) -> str:
        # A name that is also a file's would open that file.
        return session if split_reference(self.short_id(session))[0] else self.short_id(session)

    def _in_paths(self, session: str) -> str | None:
        """The least that must be read again: a session may span files, and its subagents are its evidence."""
        files = set(map(real_file, lookups.family_paths(self._store.views, session)))
        if not files or any(map(is_piped, files)):
            return None
        place = os.path.commonpath(list(files))
        # A folder of which only a part was checked may hold another session of the same name.
        was_read_whole = place in files or any(os.path.commonpath([place, path]) == path for path in self._paths)
        shown = "." if place == os.getcwd() else nearby(place)
        return f"{shown}#{self.short_id(session) if was_read_whole else session}"


def without_password(store: str) -> str:
    """Reports end up in CI logs. Without a password in the URL, libpq looks in PGPASSWORD and ~/.pgpass."""
    return _PASSWORD.sub(r"\1", store).rstrip("?&") if "://" in store else store


def shell_quoted(word: str) -> str:
    if printable(word) == word and "\n" not in word and "\t" not in word:
        return shlex.quote(word)
    escaped = (chr(byte) if chr(byte).isalnum() and byte < 128 else f"\\x{byte:02x}" for byte in os.fsencode(word))
    return f"$'{''.join(escaped)}'"
