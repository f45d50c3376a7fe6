"""The end of a decoding: what is noted of it in the log, and what the user is told."""

from __future__ import annotations

from collections.abc import Sequence

from tracestore.ingest.report import Ongoing, Result, Status
from tracestore.log.chain import Batch
from tracestore.log.sources import Reading, Source, now
from tracestore.sdk import Transcript
from tracestore.sdk.records import Torn
from tracestore.util.text import counted

_PROBLEMS_SHOWN = 10


def finish_reading(
    batch: Batch, sources: Sequence[Source], out: Transcript, tips: dict[str, int], sessions: int | None = None
) -> None:
    """`sources` are the last that `out` was fed. Those before them are generations that they follow."""
    problems: dict[int, list[tuple[int, str]]] = {}
    for problem in sorted(out._problems):
        problems.setdefault(problem.source + len(sources) - len(out._scopes), []).append(
            (problem.line, problem.message)
        )
    if out._problems_left_out:
        problems.setdefault(0, []).append((0, f"{out._problems_left_out:,} further problems"))
    if _tells_nothing(out) and not sources[0].described.scrubbed:
        problems.setdefault(0, []).append((0, f"read as {sources[0].described.format}, it holds no step of an agent"))
    if sessions is None:
        sessions = sum(not draft.describes_only for draft in out._sessions.values())
    for index, source in enumerate(sources):
        evidence, is_first = source.evidence, index == 0
        unknown = dict(out._unknown.most_common(20)) if is_first else {}
        own_tips = {stream: version for stream, version in tips.items() if stream.startswith(source.id)}
        if own_tips and evidence.tip.version:
            own_tips[evidence.tip.stream] = evidence.tip.version
        reading = Reading(evidence.size, evidence.sha256, now(), sessions, problems.get(index, []), unknown, own_tips)
        old = source.reading
        same = old and (old.sha256, old.sessions, old.unknown) == (reading.sha256, sessions, unknown)
        if own_tips or not (old and same and [*map(tuple, old.problems)] == reading.problems):
            source.finish(batch, reading)


def _tells_nothing(out: Transcript) -> bool:
    """An index tells something without steps, and a session that is partly read has been reported."""
    return not any(len(draft) or draft.describes_only or draft._unread for draft in out._sessions.values())


def result_of(source: Source, status: Status) -> Result:
    origin, reading = source.described, source.reading
    assert reading is not None
    warnings: list[str] = []
    for line, message in reading.problems[:_PROBLEMS_SHOWN]:
        text = f"{origin.path}:{line}: {message}" if line else f"{origin.path}: {message}"
        warnings.append(Torn(text) if isinstance(message, Torn) else text.replace("\n", " "))
    if rest := reading.problems[_PROBLEMS_SHOWN:]:
        lines = ", ".join(str(line) for line, _ in rest[:20] if line) + ", …" * (len(rest) > 20)
        text = f"{origin.path}: {counted(len(rest), 'more problem')}, at lines {lines}"
        warnings.append(Ongoing.of(text, (origin.path, "more")))
    if reading.unknown:
        kinds = ", ".join(f"{kind} ({number})" for kind, number in reading.unknown.items())
        total = counted(sum(reading.unknown.values()), "record")
        text = f"{origin.path}: {total} of unknown type, kept in the evidence: {kinds}"
        warnings.append(Ongoing.of(text, (origin.path, "unknown")))
    return Result(
        origin.path, status, source=source.id, format=origin.format, sessions=reading.sessions, warnings=tuple(warnings)
    )
