"""A file of accepted findings, so that only new ones fail."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Collection, Iterable
from hashlib import sha256
from typing import NamedTuple

from tracestore.errors import TracestoreError
from tracestore.gate.places import real_file
from tracestore.model import Finding
from tracestore.util.content import text_of_file
from tracestore.util.files import read_file, replace_file

_MARK = "tracestore-baseline"
_VERSION = 1
# Ends the id of a session that is unique only within its file, and changes with that file's path.
_SCOPE = re.compile(r"@[0-9a-f]{8}$")


class Entry(NamedTuple):
    """Only the fingerprint is matched. The rest is for whoever reviews the file."""

    rule: str
    session: str
    path: str  # Absolute here, and relative to the baseline in its file.
    message: str
    fingerprint: str


def fingerprint(finding: Finding) -> str:
    """Users commit these, so the recipe can never change."""
    parts = finding.rule, _SCOPE.sub("", finding.session), finding.key, finding.subject
    return sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:20]


class Baseline:
    def __init__(self, path: str, may_be_missing: bool = False) -> None:
        self.path = path
        self._folder = os.path.dirname(os.path.realpath(path))
        self.entries: list[Entry] = []
        if os.path.exists(path):
            text = text_of_file(read_file(path, "name a baseline file that can be read"), path)
            self.entries = self._parse(text) if text.strip() else []
        elif not may_be_missing:
            raise TracestoreError(f"{path}: there is no such baseline", "make it with --update-baseline")

    def match(self, findings: list[Finding]) -> tuple[list[Finding], list[Finding], list[Entry]]:
        """The new findings, the accepted ones, and the entries left over. An entry accepts one finding."""
        unused: dict[str, list[Entry]] = {}
        for entry in self.entries:
            unused.setdefault(entry.fingerprint, []).append(entry)
        accepted = set()
        # Two files may log the same ids, so a finding that stayed in its file has the first claim.
        for may_have_moved in (False, True):
            for at, finding in enumerate(findings):
                entries = [] if at in accepted else unused.get(fingerprint(finding), [])
                if found := next(
                    (e for e in entries if may_have_moved or e.path == os.path.abspath(finding.path)), None
                ):
                    entries.remove(found)
                    accepted.add(at)
        return (
            [finding for at, finding in enumerate(findings) if at not in accepted],
            [finding for at, finding in enumerate(findings) if at in accepted],
            [entry for entries in unused.values() for entry in entries],
        )

    def beyond(self, counts: Callable[[str], bool], sessions: Collection[str], paths: Iterable[str]) -> list[Entry]:
        """The entries that a run says nothing about: their rule was left out, or their log exists and was not read."""
        read = set(map(os.path.abspath, paths))
        return [
            entry
            for entry in self.entries
            if not counts(entry.rule)
            or (entry.session not in sessions and entry.path not in read and os.path.exists(real_file(entry.path)))
        ]

    def write(self, findings: Iterable[Finding], kept: Iterable[Entry]) -> None:
        accepted = (
            Entry(f.rule, _SCOPE.sub("", f.session), os.path.abspath(f.path), f.message, fingerprint(f))
            for f in findings
        )
        self.entries = sorted([*kept, *accepted])
        rows = [entry._replace(path=os.path.relpath(entry.path, self._folder))._asdict() for entry in self.entries]
        text = json.dumps({_MARK: _VERSION, "accepted": rows}, ensure_ascii=False, indent=2) + "\n"
        replace_file(self.path, text.encode(errors="backslashreplace"), "give --baseline another place")

    def _parse(self, text: str) -> list[Entry]:
        advice = "name another file, or delete this one and make it again with --update-baseline"
        try:
            document = json.loads(text)
            if document[_MARK] > _VERSION:
                raise TracestoreError(f"{self.path}: a newer release wrote this baseline", "upgrade tracestore")
            entries = [Entry(*(str(row[name]) for name in Entry._fields)) for row in document["accepted"]]
        except json.JSONDecodeError as error:
            raise TracestoreError(f"{self.path}:{error.lineno}: not a baseline: {error.msg}", advice) from None
        except (ValueError, LookupError, TypeError):
            raise TracestoreError(f"{self.path}: not a baseline that `check` wrote", advice) from None
        return [entry._replace(path=os.path.abspath(os.path.join(self._folder, entry.path))) for entry in entries]
