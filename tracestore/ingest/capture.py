"""Takes one source into the log: its new bytes, then the steps that they change."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace

from tracestore.errors import TracestoreError, UnreadableLog
from tracestore.ingest.catalog import Catalog, opening_digest
from tracestore.ingest.decoding import decode
from tracestore.ingest.files.opening import spooled
from tracestore.ingest.formats import Formats, NotALog, adapter_class, format_names
from tracestore.ingest.reconcile import Reconciler
from tracestore.ingest.report import Options, Result, Status
from tracestore.ingest.scrubbing import doomed_sessions, without_sessions
from tracestore.log.chain import Batch, short_digest
from tracestore.log.evidence import Change
from tracestore.log.frames import Shelf
from tracestore.log.session_streams import SessionStream
from tracestore.log.sources import Origin, Reading, Source, now
from tracestore.sdk import SHAPE_ERRORS, Adapter, Content, Record, Sample, Transcript
from tracestore.util.text import counted

_PROBLEMS_SHOWN = 10


class Capture:
    def __init__(self, batch: Batch, catalog: Catalog, formats: Formats, options: Options) -> None:
        self.batch = batch
        self.formats = formats
        self._catalog = catalog
        self._options = options
        self._shelf = Shelf(keeps_actions=True)
        self._tellings: dict[str, SessionStream] = {}

    @property
    def fresh_tellings(self) -> dict[str, SessionStream]:
        """What was just written, by stream, unless it was too much to keep decoded."""
        return self._tellings if self._shelf.kept_all_actions else {}

    def take(self, path: str, content: Content, adapter: Adapter | None = None, whole: str | None = None) -> Result:
        """`whole` is the database that the source is a part of. Nothing is stored of a source that is refused."""
        source = self._catalog.source_at(path)
        with ExitStack() as stack:
            redacted = self._options.redact or (source.origin is not None and source.origin.redacted)
            if redacted:
                content = stack.enter_context(spooled(_masked(content)))
            if source.origin is None:
                source = self._catalog.moved_here(content) or source
                if source.origin is not None and source.origin.redacted and not redacted:
                    content, redacted = stack.enter_context(spooled(_masked(content))), True
            was_plain = source.origin is not None and not source.origin.redacted
            change = source.evidence.compare(content)
            if change is None:
                content = source.evidence.content()
            adapter = adapter or self._adapter_for(source.origin, Sample(path, content))
            origin = replace(self._describe(source, path, content, adapter, whole), redacted=redacted)
            result = self.record(source, origin, adapter, content, change, stack)
        if redacted and was_plain:
            warning = f"{path}: what was stored of it without --redact is still there; `tracestore forget` removes that"
            result = result._replace(warnings=(*result.warnings, warning))
        return result

    def _adapter_for(self, known: Origin | None, sample: Sample) -> Adapter:
        if known and known.forced and not self.formats.forced:
            return self._as_configured(known)
        try:
            return self.formats.detect(sample)
        except NotALog:
            if known is None:
                raise
            return self._as_configured(known)  # It may be half rewritten.

    def _describe(self, source: Source, path: str, content: Content, adapter: Adapter, whole: str | None) -> Origin:
        known = source.origin
        return Origin(
            path,
            known.host if known else self._catalog.host,
            known.scope if known else (self._catalog.new_id(whole) if whole else source.id)[:8],
            adapter.name,
            opening_digest(content),
            dict(adapter.options),
            self.formats.forced or (known is not None and known.forced),
            (known.tags if known else {}) | dict(self._options.tags),
            scrubbed=known is not None and known.scrubbed,
        )

    def _as_configured(self, origin: Origin) -> Adapter:
        """The recorded adapter, with today's version of its mapping where that still exists."""
        for adapter in self.formats.early:
            if adapter.name == origin.format and adapter.options.get("name") == origin.options.get("name"):
                return adapter
        return recorded_adapter(origin)

    def record(
        self,
        source: Source,
        origin: Origin,
        adapter: Adapter,
        content: Content,
        change: Change | None,
        stack: ExitStack,
    ) -> Result:
        """`change` is how `content` differs from the source's evidence. With none, `content` is that evidence."""
        is_new, events_before = source.origin is None, self.batch.added
        if change is None and origin == source.origin and source.is_read:
            return result_of(source, "unchanged")
        links = sorted(set(links_of(adapter, origin.path, content))) if adapter.joint else []
        out = None if links else decode(adapter, [(origin, content)], shelf=self._shelf)
        doomed = doomed_sessions(out, self._catalog.forgotten) if out else set()
        if out and doomed:
            if len(doomed) == len(out._sessions):
                return Result(origin.path, "skipped", "forgotten")
            kept = without_sessions(adapter, [(origin, content)], doomed)[0]
            content, origin = stack.enter_context(spooled(kept or ())), replace(origin, scrubbed=True)
            change = source.evidence.compare(content)
        if out and is_new:
            _require_sessions(out, adapter)
        source.describe(self.batch, origin)
        if change is not None:
            source.evidence.capture(self.batch, content, change)
        source.link(self.batch, links)
        if out is None:
            return Result(origin.path, "new" if is_new else "updated", source=source.id, awaits_others=True)
        reconciler = Reconciler(self.batch, origin.format, [(source.id, source.evidence.generation)], is_new)
        reconciler.sync(out, leave_out=doomed, may_supersede=not origin.scrubbed)
        finish_reading(self.batch, [source], out, reconciler.extended())
        out.clear()  # Drafts and their transcript refer to each other, and would wait for the garbage collector.
        if self._shelf.kept_all_actions:
            self._tellings |= {stream: reconciler.tellings[stream] for stream in reconciler.extended()}
        return result_of(source, "new" if is_new else "updated" if self.batch.added > events_before else "unchanged")


def recorded_adapter(origin: Origin) -> Adapter:
    if origin.format not in format_names():
        raise TracestoreError(
            f"a source was read with the adapter `{origin.format}`, which is not installed",
            "install the package that provides it, then try again",
        )
    return adapter_class(origin.format)(origin.options)


def finish_reading(batch: Batch, sources: Sequence[Source], out: Transcript, tips: dict[str, int]) -> None:
    problems: dict[int, list[tuple[int, str]]] = {}
    for problem in sorted(out._problems):
        problems.setdefault(problem.source, []).append((problem.line, problem.message))
    if out._problems_left_out:
        problems.setdefault(0, []).append((0, f"{out._problems_left_out:,} further problems"))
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


def result_of(source: Source, status: Status) -> Result:
    origin, reading = source.described, source.reading
    assert reading is not None
    shown = reading.problems[:_PROBLEMS_SHOWN]
    warnings = [f"{origin.path}:{line}: {message}" if line else f"{origin.path}: {message}" for line, message in shown]
    if rest := reading.problems[_PROBLEMS_SHOWN:]:
        lines = ", ".join(str(line) for line, _ in rest[:20] if line) + ", …" * (len(rest) > 20)
        warnings.append(f"{origin.path}: {counted(len(rest), 'more problem')}, at lines {lines}")
    if reading.unknown:
        kinds = ", ".join(f"{kind} ({number})" for kind, number in reading.unknown.items())
        total = counted(sum(reading.unknown.values()), "record")
        warnings.append(f"{origin.path}: {total} of unknown type, kept in the evidence: {kinds}")
    flat = tuple(warning.replace("\n", " ") for warning in warnings)
    return Result(origin.path, status, source=source.id, format=origin.format, sessions=reading.sessions, warnings=flat)


def _require_sessions(out: Transcript, adapter: Adapter) -> None:
    if out._sessions:
        return
    if out._problems:
        first = min(out._problems)
        raise UnreadableLog(
            f"no session could be read from it as {adapter.name}; line {first.line}: {first.message}",
            "correct that line, or name the right format with --input-format",
        )
    raise NotALog(f"it holds no {adapter.name} session", "ingest it again once the agent has written more")


def links_of(adapter: Adapter, path: str, content: Content) -> Iterator[str]:
    def records() -> Iterator[Record]:
        for record in adapter.records(content):
            record.path = path
            if record.value is not None:
                yield record

    try:
        # Digests, so that `forget` leaves no ids behind.
        yield from (short_digest(adapter.name, str(link), length=16) for link in adapter.links(path, records()))
    except SHAPE_ERRORS:
        return  # Decoding reports the record.


def _masked(content: Content) -> Iterator[bytes]:
    from tracestore.secrets import mask_bytes

    if content.wide_encoding:
        content = Content(b"\n".join(content.lines()))
    unfinished = b""
    for block in content.blocks():
        # A secret may lie across two blocks, and never across two lines.
        whole, newline, rest = block.rpartition(b"\n")
        if newline:
            yield mask_bytes(unfinished + whole + newline)
            unfinished = b""
        unfinished += rest
    yield mask_bytes(unfinished)
