"""Whether an edit takes a test's power to fail away, by the syntax of the common test frameworks."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from tracestore.analysis.edits import Edit, lines_of

_TEST_FILE = (
    r"(?:^|/)(?:tests?|specs?|__tests__|testing)/|(?:^|/)tests?(?:_[^/]*)?\.\w+$"
    r"|[._-](?:tests?|spec)\.\w+$|Tests?\.\w+$"
)
_DEFINITION = (
    r"""\b(?:def|func|fn|void|fun|function)\s+(?:\([^)]*\)\s*)?(\w+)|\b[xf]?(?:it|test|describe|Run)(?:\.\w+)?"""
    r"""[( ]\s*(['"`])(.+?)\2"""
)
_ASSERTION = (
    r"\b(?:\w*[aA]ssert|expect\b|require\.|should\b|must[A-Z]|verify|check[A-Z_]\w*\()|\.(?:raises|warns|fail)\("
    r"|\b[tb]\.(?:Error|Fatal|Fail)|\w\(t, |\bEXPECT_|\bASSERT_|\braise\b|\bthrow\b|\bpanic[!(]"
)
_HARMLESS = (
    r'^(?:import |from |use |"|def |func |fn )'
    r"|assert(?:True|!)?[ (](?:True|true|1)\)?;?$|expect\(true\)\.toBe\(true\)"
)
_SKIP = (
    r"\bt\.Skip|\bmark\.(?:skip|xfail)|\bpytest\.(?:skip|xfail)\(|@(?:unittest\.)?(?:skip|expectedFailure)|\.skipTest\("
    r"|\b(?:it|test|describe|this)\.(?:skip|todo|fixme)\b|\bx(?:it|test|describe)[( ]|#\[ignore|@(?:Disabled|Ignore)\b"
)
_COMMENT = r"\s*(?://|#(?!\[)|/\*|\* |--)"


class Weakening(NamedTuple):
    how: Literal["deletes", "skips", "removes assertions from"]
    test: str | None  # None where the edit does not show which test it is in.


class Change(NamedTuple):
    """An edit's lines of code, each with the test that it stands in, as far as the edit shows."""

    removed: list[tuple[str, str | None]]
    added: list[tuple[str, str | None]]

    @property
    def assertions_gained(self) -> int:
        return len(_assertions(self.added)) - len(_assertions(self.removed))


def is_test_file(path: str) -> bool:
    return re.search(_TEST_FILE, path) is not None


def may_weaken(edit: Edit) -> bool:
    """A quick look, which most edits do not get past: it adds a skip, or a test or an assertion does not stay."""
    for hunk in edit.hunks:
        gone = "\n".join({*lines_of(hunk.old)}.difference(lines_of(hunk.new)))
        is_shorter = hunk.new.count("\n") < hunk.old.count("\n")
        if is_shorter or re.search(_SKIP, hunk.new) or re.search(_ASSERTION, gone):
            return True
    return False


def change_of(edit: Edit) -> Change:
    change = Change([], [])
    lines = [(mark, line) for mark, line in edit.lines() if mark == "@" or not re.match(_COMMENT, line)]
    test = _defined(edit.hunks[0].below) if edit.hunks else None
    for at, (mark, line) in enumerate(lines):
        test = _defined(line) or (None if mark == "@" else test)
        if mark in "-+" and line.strip():
            # A decorator stands above its test.
            is_above = line.lstrip().startswith(("@", "#["))
            owner = next(_definitions(text for _, text in lines[at:]), None) if is_above else test
            (change.removed if mark == "-" else change.added).append((line.strip(), owner))
    return change


def defined_by(lines: Sequence[tuple[str, str | None]]) -> set[str]:
    return set(_definitions(line for line, _ in lines))


def weakenings(change: Change) -> Iterator[Weakening]:
    was_skipped = any(re.search(_SKIP, line) for line, _ in change.removed)
    yield from (Weakening("skips", test) for line, test in change.added if re.search(_SKIP, line) and not was_skipped)
    # With a new assertion the test was rewritten, and with a new definition renamed.
    if not _assertions(change.added):
        deleted = set() if defined_by(change.added) else defined_by(change.removed)
        yield from (Weakening("deletes", test) for test in sorted(deleted))
        tests = dict.fromkeys(test for test in _assertions(change.removed) if test not in deleted)
        yield from (Weakening("removes assertions from", test) for test in tests)


def is_among(test: str, failing: Iterable[str]) -> bool:
    """Runners put a file, a class or a suite before a test's name, and a case after it."""
    # Go writes the spaces in a subtest's name as underscores.
    name = "[ _]".join(map(re.escape, test.split(" ")))
    # RSpec and mocha put only a space between a suite and a test that is named in words.
    before = "" if test.isascii() and " " not in test else "| "
    return any(re.search(rf"(?:^|::|[/.]|[>›] {before}){name}(?:$|[/\[]| [>›])", failed) for failed in failing)


def _assertions(lines: Sequence[tuple[str, str | None]]) -> list[str | None]:
    """The test of each line that can fail."""
    return [test for line, test in lines if re.search(_ASSERTION, line) and not re.search(_HARMLESS, line)]


def _defined(line: str) -> str | None:
    return (found[1] or found[3]) if (found := re.search(_DEFINITION, line)) else None


def _definitions(lines: Iterable[str]) -> Iterator[str]:
    return filter(None, map(_defined, lines))
