"""Takes the records of forgotten sessions out of a source that holds other sessions too."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence

import orjson

from tracestore.ingest.decoding import decode
from tracestore.log.sources import Origin
from tracestore.sdk import Adapter, Content, Transcript


def doomed_sessions(out: Transcript, forgotten: Collection[str]) -> set[str]:
    """The forgotten sessions among those decoded, and their subagents."""
    doomed: set[str] = set()
    while forgotten and (
        more := {
            id
            for id, draft in out._sessions.items()
            if id not in doomed and (id in forgotten or draft.parent in forgotten or draft.parent in doomed)
        }
    ):
        doomed |= more
    return doomed


def without_sessions(
    adapter: Adapter, sources: Sequence[tuple[Origin, Content]], doomed: Collection[str]
) -> list[Iterator[bytes] | None]:
    """For each source, the records that stay, as JSON Lines on their old line numbers. None where all stay."""
    out = decode(adapter, sources, track_owners=True)
    fates: list[dict[int, bool]] = [{} for _ in sources]
    for session, source, index in out._owners or ():
        fates[source][index] = fates[source].get(index, True) and session not in doomed
    all_doomed = all(session in doomed for session in out._sessions)
    return [
        _surviving(adapter, content, stays) if not all(stays.values()) or (not stays and all_doomed) else None
        for (_, content), stays in zip(sources, fates, strict=True)
    ]


def _surviving(adapter: Adapter, content: Content, stays: dict[int, bool]) -> Iterator[bytes]:
    # A record that no session claims, such as a header or a stream's delta, goes only with survivors on both sides.
    claimed = iter(sorted(stays))
    following = next(claimed, None)
    previous_stays, line = True, 1
    for index, record in enumerate(adapter.records(content)):
        if index == following:
            keep = previous_stays = stays[index]
            following = next(claimed, None)
        else:
            keep = previous_stays and (stays[following] if following is not None else bool(stays))
        if keep and record.value is not None:
            yield b"\n" * (record.line - line) + orjson.dumps(record.value) + b"\n"
            line = max(line, record.line) + 1
