"""What a call did to files, in one form for every agent's edit, write and patch tools."""

from __future__ import annotations

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Any, Literal, NamedTuple

from tracestore.classify.coding import PATCH_START
from tracestore.classify.names import name_words, word_set
from tracestore.classify.payload import strings_in

_PAIRS = (
    *(("old_string", "new_string"), ("oldString", "newString"), ("old_str", "new_str")),
    *(("oldText", "newText"), ("old_text", "new_text"), ("before", "after")),
)
_CONTENTS = ("content", "contents", "file_text")
_WRITING = word_set("write create")
_CHANGING = word_set("write create edit editor replace insert patch append")
_FILE_HEADER = re.compile(r"^\*\*\* (Add|Update|Delete) File: (.+)\n?(?:\*\*\* Move to: (.+)\n?)?", re.MULTILINE)
# Matching lines takes the square of this.
_MOST_MATCHED = 300


class Hunk(NamedTuple):
    old: str
    new: str
    everywhere: bool = False
    below: str = ""  # In a patch: a line that comes before it.


class Edit(NamedTuple):
    """A `replace` may match inside a line, and a `patch` only whole lines. An `unknown` shows a part at most."""

    path: str
    how: Literal["write", "replace", "patch", "delete", "unknown"]
    hunks: tuple[Hunk, ...] = ()  # A write has one, from nothing.
    moved_from: str | None = None

    def applied(self, before: str | None) -> str | None:
        """The file after this edit. None where that does not follow from the edit and `before`."""
        if self.how == "write":
            return self.hunks[0].new
        if before is None or self.how in ("delete", "unknown"):
            return None
        return _patched(before, self.hunks) if self.how == "patch" else _replaced(before, self.hunks)

    def lines(self) -> Iterator[tuple[str, str]]:
        """As a diff: each line with `-`, `+` or a space, and `@` between hunks."""
        for number, hunk in enumerate(self.hunks):
            if number:
                yield "@", hunk.below
            yield from _compared(lines_of(hunk.old), lines_of(hunk.new))

    def size(self) -> tuple[int | None, int | None]:
        """Lines added and removed. A write does not tell what it replaced."""
        marks = [mark for mark, _ in self.lines()]
        return marks.count("+") if self.hunks else None, marks.count("-") if self.how in ("replace", "patch") else None


def lines_of(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []


def edits_by_tool(tool: str, path: str, given: Any) -> list[Edit]:
    """Nothing for a call that only reads `path`."""
    fields = given if isinstance(given, dict) else {}
    words = {*name_words(tool)}
    if fields.get("command") in ("view", "read"):
        return []
    if fields.get("changes"):
        return list(_listed(fields["changes"]))
    if "patch" in words and (patch := next((text for text in strings_in(given) if PATCH_START in text), None)):
        return edits_by_patch(patch)
    parts = fields["edits"] if isinstance(fields.get("edits"), list) else [fields]
    if hunks := tuple(hunk for part in parts if isinstance(part, dict) and (hunk := _hunk(part))):
        is_new = len(hunks) == 1 and not hunks[0].old
        return [Edit(path, "write" if is_new else "replace" if len(hunks) == len(parts) else "unknown", hunks)]
    content = next((text for name in _CONTENTS if isinstance(text := fields.get(name), str)), None)
    if content is not None and not _WRITING.isdisjoint({*words, str(fields.get("command"))}):
        return [Edit(path, "unknown" if fields.get("append") else "write", (Hunk("", content),))]
    if "delete" in words:
        return [Edit(path, "delete")]
    added = next(
        (text for name in ("new_str", "new_text", "new_source") if isinstance(text := fields.get(name), str)), ""
    )
    return [] if _CHANGING.isdisjoint(words) else [Edit(path, "unknown", (Hunk("", added),) if added else ())]


def edits_by_patch(patch: str) -> list[Edit]:
    """The `*** Begin Patch` format of Codex, which other agents use too."""
    parts = _FILE_HEADER.split(patch.partition("\n*** End Patch")[0] + "\n")[1:]
    edits = []
    for verb, path, moved_to, body in zip(*[iter(parts)] * 4, strict=True):
        path, hunks = path.strip(), _hunks_in(body)
        if verb == "Add":
            edits.append(Edit(path, "write", (Hunk("", "".join(hunk.new for hunk in hunks)),)))
        else:
            edits += (
                [Edit(path, "delete")] if verb == "Delete" else _updated(path, hunks, moved_to and moved_to.strip())
            )
    return edits


def _updated(path: str, hunks: tuple[Hunk, ...], moved_to: str | None) -> list[Edit]:
    return [Edit(moved_to, "patch", hunks, path), Edit(path, "delete")] if moved_to else [Edit(path, "patch", hunks)]


def _hunk(fields: dict[str, Any]) -> Hunk | None:
    for old, new in _PAIRS:
        if isinstance(fields.get(old), str) and isinstance(fields.get(new) or "", str):
            many = any(fields.get(name) is True for name in ("replace_all", "replaceAll", "allow_multiple"))
            return Hunk(
                fields[old], fields.get(new) or "", many or fields.get("expected_replacements") not in (None, 1)
            )
    return None


def _listed(changes: Any) -> Iterator[Edit]:
    """Codex's events list the files of a patch, with or without the changes."""
    entries = changes.items() if isinstance(changes, dict) else ((entry, entry) for entry in changes)
    for named, change in entries:
        path = named.get("path") if isinstance(named, dict) else named
        if not (isinstance(path, str) and isinstance(change, dict)):
            continue
        verb = change.get("kind") or change.get("type") or next(iter(change), "")
        told = change[verb] if isinstance(verb, str) and isinstance(change.get(verb), dict) else change
        if verb == "add" and isinstance(told.get("content"), str):
            yield Edit(path, "write", (Hunk("", told["content"]),))
        elif isinstance(diff := told.get("unified_diff"), str):
            yield from _updated(path, _hunks_in(diff[max(0, diff.find("@@")) :]), told.get("move_path"))
        else:
            yield Edit(path, "delete" if verb == "delete" else "unknown")


def _hunks_in(body: str) -> tuple[Hunk, ...]:
    parts = re.split(r"^@@(?: -\d.*| ?(.*))\n", body, flags=re.MULTILINE)
    hunks = []
    for below, text in zip(["", *parts[1::2]], parts[::2], strict=True):
        lines = [line or " " for line in lines_of(text)]
        old, new = ("".join(f"{line[1:]}\n" for line in lines if line[0] in marks) for marks in (" -", " +"))
        if old or new:
            hunks.append(Hunk(old, new, below=below or ""))
    return tuple(hunks)


def _replaced(text: str, hunks: tuple[Hunk, ...]) -> str | None:
    for old, new, everywhere, _ in hunks:
        # Hosts forgive a text that is not found as it is, each in a way of its own.
        if not old or (count := text.count(old)) == 0 or (count > 1 and not everywhere):
            return None
        text = text.replace(old, new)
    return text


def _patched(text: str, hunks: tuple[Hunk, ...]) -> str | None:
    text, at = "\n" + text + "\n" * (text != "" and not text.endswith("\n")), 0
    for old, new, _, below in hunks:
        if below:
            if not (found := re.compile(rf"\n[ \t]*{re.escape(below.strip())}[ \t]*(?=\n)").search(text, at)):
                return None
            at = found.end()
        at = text.find(f"\n{old}", at) if old else len(text) - 1
        if at < 0:
            return None
        text = text[: at + 1] + new + text[at + 1 + len(old) :]
        at += len(new)
    return text[1:]


def _compared(old: list[str], new: list[str]) -> Iterator[tuple[str, str]]:
    blocks = [("replace", 0, len(old), 0, len(new))]
    if len(old) * len(new) <= _MOST_MATCHED**2:
        blocks = [*SequenceMatcher(None, old, new).get_opcodes()]
    for tag, old_start, old_end, new_start, new_end in blocks:
        yield from ((" " if tag == "equal" else "-", line) for line in old[old_start:old_end])
        yield from (("+", line) for line in new[new_start:new_end] if tag != "equal")
