"""The snapshot file, which users commit. docs/diff.md describes it, and every later release must read it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from hashlib import sha256
from typing import Any
from unicodedata import normalize

import orjson

from tracestore.errors import TracestoreError
from tracestore.model import KINDS, Session
from tracestore.replay.diff.align import Alignment, align
from tracestore.replay.diff.describe import masked
from tracestore.replay.diff.options import LEVELS, Options
from tracestore.replay.diff.outline import Node, batches, kept_fields, outline, sorted_batch
from tracestore.sdk.values import parse_json
from tracestore.secrets import mask

VERSION = 1
EXTENSION = "trace"
_LONGEST_VALUE, _KEPT_OF_LONGER = 160, 100
_HEADER = re.compile(r"tracestore snapshot (\d{1,9})")
_STEP = re.compile(r"([-&]) ([a-z]+)(?: (.+))?")
_FIELD = re.compile(r'("(?:[^"\\]|\\.)*"|[\w.]+): (.+)')
_PLAIN_NAME = re.compile(r"[\w.]+")
_NOT_JSON = object()


@dataclass(slots=True)
class Snapshot:
    options: Options
    nodes: list[Node]

    @classmethod
    def of(cls, sessions: Sequence[Session], options: Options, also_ignore: Sequence[str] = ()) -> Snapshot:
        """`also_ignore` is for the project's settings, which are not written into each file."""
        return cls(options, _stored(outline(sessions, options.ignoring(also_ignore))))

    def against(self, stored: Snapshot, also_ignore: Sequence[str] = ()) -> Alignment:
        """A field that is ignored now makes no difference, even if it was stored."""
        return align(_without_ignored(stored.nodes, self.options.ignoring(also_ignore)), self.nodes)

    def text(self) -> str:
        header = [f"tracestore snapshot {VERSION}", f"level: {self.options.level}"]
        header += [f"ignore: {_spelled(list(self.options.ignore))}"] * bool(self.options.ignore)
        return "\n".join([*header, "", *_lines(self.nodes, "")]) + "\n"


def read_snapshot(text: str, where: str) -> Snapshot:
    lines = [(n, line.rstrip(" \t\r")) for n, line in enumerate(text.lstrip("\ufeff").split("\n"), start=1)]
    lines = [(n, line) for n, line in lines if line and not line.lstrip().startswith("#")]
    if not lines or not (header := _HEADER.fullmatch(lines[0][1])):
        raise TracestoreError(f"{where} is not a trace snapshot", "move it away, and write the snapshot anew")
    if int(header[1]) > VERSION:
        raise TracestoreError(
            f"{where} is a snapshot of version {header[1]}, newer than this release", "upgrade tracestore"
        )
    root = Node("session")
    ancestors = [root]
    for number, line in lines[1:]:
        if not _read_line(line, number, ancestors):
            raise DamagedSnapshot(f"{where}:{number}: this is neither a step nor a field in its place", _MEND)
    level, ignore = root.fields.pop("level", None), root.fields.pop("ignore", [])
    if root.fields or level not in LEVELS or not isinstance(ignore, list):
        raise DamagedSnapshot(f"{where}: its header must give a `level`, and may give a list to `ignore`", _MEND)
    return Snapshot(Options(level, tuple(map(str, ignore))), root.children)


class DamagedSnapshot(TracestoreError):
    """It is a snapshot, so an update may replace it."""


_MEND = "mend it, or update the snapshot to write it anew"


def _read_line(line: str, number: int, ancestors: list[Node]) -> bool:
    content = line.lstrip(" ")
    depth, odd = divmod(len(line) - len(content), 2)
    if odd or depth >= len(ancestors):
        return False
    del ancestors[depth + 1 :]
    owner = ancestors[-1]
    if (step := _STEP.fullmatch(content)) and step[2] in (*KINDS, "session"):
        node = Node(step[2], step[3] and str(_value(step[3])), parallel=step[1] == "&", line=number)
        owner.children.append(node)
        ancestors.append(node)
        return True
    if (field := _FIELD.fullmatch(content)) and not owner.children:
        owner.fields[str(_value(field[1])) if field[1][0] == '"' else field[1]] = _value(field[2])
        return True
    return False


def _value(text: str) -> Any:
    return _composed(parse_json(text, text))


def _composed(value: Any) -> Any:
    """Some editors save kana and accents decomposed."""
    if isinstance(value, list):
        return [*map(_composed, value)]
    return normalize("NFC", value) if isinstance(value, str) else value


def _lines(nodes: list[Node], indent: str) -> Iterator[str]:
    for batch in batches(nodes):
        for at, node in enumerate(sorted_batch(batch)):
            yield f"{indent}{'&' if at else '-'} {node.kind}" + (f" {_spelled(node.tool)}" if node.tool else "")
            for name, value in node.fields.items():
                yield f"{indent}  {name if _PLAIN_NAME.fullmatch(name) else _json(name)}: {_spelled(value)}"
            yield from _lines(node.children, indent + "  ")


def _spelled(value: Any) -> str:
    """Text is bare where it reads back as itself. Anything else is JSON."""
    bare = isinstance(value, str) and value and value == value.strip() and value.replace("\u3000", "").isprintable()
    return value if bare and parse_json(value, _NOT_JSON) is _NOT_JSON else _json(value)


def _json(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_json, value))}]"
    return re.sub(
        "[\x7f-\x9f\u2028-\u202e\u2066-\u2069]", lambda c: f"\\u{ord(c[0]):04x}", orjson.dumps(value).decode()
    )


def _stored(nodes: list[Node]) -> list[Node]:
    return [
        replace(
            node,
            tool=node.tool and mask(node.tool),
            fields={mask(name): _shortened(masked(name, value)) for name, value in node.fields.items()},
            children=_stored(node.children),
        )
        for node in nodes
    ]


def _shortened(value: Any) -> Any:
    """The digest is of the masked text, so it can neither give a secret away nor change with one."""
    text = value if isinstance(value, str) else _json(value)
    if len(text) <= _LONGEST_VALUE:
        return value
    return f"{text[:_KEPT_OF_LONGER]}… #{sha256(text.encode()).hexdigest()[:10]}"


def _without_ignored(nodes: list[Node], options: Options) -> list[Node]:
    return [
        replace(node, fields=kept_fields(node, options), children=_without_ignored(node.children, options))
        for node in nodes
    ]
