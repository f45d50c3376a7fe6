"""Takes one source into the log: its new bytes, then the steps that they change."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from contextlib import ExitStack
from dataclasses import replace
from hashlib import sha256

from tracestore.errors import TracestoreError, UnreadableLog
from tracestore.ingest.catalog import Catalog, opening_digest
from tracestore.ingest.files.opening import spooled
from tracestore.ingest.formats import NOT_YET, Formats, NotALog, NotYetALog
from tracestore.ingest.generations import Generation, by_session
from tracestore.ingest.readings import finish_reading, result_of
from tracestore.ingest.reconcile import Reconciler
from tracestore.ingest.redacting import without_secrets
from tracestore.ingest.report import Options, Result, Status
from tracestore.ingest.reruns import goes_on
from tracestore.ingest.scrubbing import doomed_sessions, without_sessions
from tracestore.log.chain import Batch, short_digest
from tracestore.log.evidence import Change, starts_with, state_of
from tracestore.log.frames import Shelf
from tracestore.log.notes import add_note
from tracestore.log.session_streams import SessionStream, tellings_of
from tracestore.log.sources import Origin, Rewrite, Source
from tracestore.sdk import SHAPE_ERRORS, Adapter, Content, Record, Sample, Transcript
from tracestore.sdk.registry import adapter_class, format_names
from tracestore.util.content import read_as
from tracestore.util.text import counted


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
            given, encoding = content, None if whole else self._encoding_of(source)

            def prepared() -> Content:
                named = read_as(given, encoding)
                return stack.enter_context(spooled(without_secrets(named, encoding))) if redacted else named

            redacted = self._options.redact or (source.origin is not None and source.origin.redacted)
            content = prepared()
            if source.origin is None and (moved := self._catalog.moved_here(content)):
                source, redacted = moved, redacted or moved.described.redacted
                encoding = None if whole else self._encoding_of(moved)
                content = prepared()
            if source.origin is None:
                source = self._rest_of_rotated(source, path, content) or source
            was_plain = source.origin is not None and not source.origin.redacted
            change = source.evidence.compare(content)
            if change is None:
                content = source.evidence.content()
            content = read_as(content, encoding)
            adapter = adapter or self._adapter_for(source.origin, Sample(path, content))
            origin = replace(
                self._describe(source, path, content, adapter, whole), redacted=redacted, encoding=encoding
            )
            result = self.record(source, origin, adapter, content, change)
        if redacted and was_plain:
            warning = f"{path}: what was stored of it without --redact is still there; `tracestore forget` removes that"
            result = result._replace(warnings=(*result.warnings, warning))
        return result._replace(encoding=encoding or given.encoding, is_guess=encoding is None)

    def _encoding_of(self, source: Source) -> str | None:
        return self._options.encoding or (source.origin.encoding if source.origin else None)

    def _rest_of_rotated(self, source: Source, path: str, content: Content) -> Source | None:
        """Where the start of its session was copied away, a new source takes over that start's ids.

        It begins with the start's evidence too, if it cannot be read without it.
        """
        before = self._catalog.earlier_at(path)
        if before is None or before.described.scrubbed or before.described.redacted or self._options.redact:
            return None
        # Under a name that logrotate would not give, it is more likely a run that someone put aside.
        is_rotated = re.match(rf"{re.escape(path)}[.-]\d", before.described.path)
        scope = before.described.scope if is_rotated else source.id[:8]
        origin, number = replace(before.described, path=path, scope=scope), before.evidence.generation + 1
        generation = Generation(before, origin, self._as_configured(origin), number, content)
        tellings = tellings_of(self.batch.log, before.id)
        try:
            out, _ = generation.settle(tellings, {})
        except UnreadableLog:
            return None
        if not (before.follows(number) or (goes_on(out, by_session(tellings)) and not before.names(number))):
            return None
        source.describe(self.batch, origin)
        for earlier, (_, part) in zip(before.follows(number), generation.parts(), strict=False):
            source.evidence.capture(self.batch, part, Change(earlier, 0, sha256()))
        self.batch.commit()  # Decoding reads them from the log.
        if before.follows(number):
            source.rewrites = before.rewrites
        return source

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
        judges: bool = True,
    ) -> Result:
        """`change` is how `content` differs from the source's evidence. With none, `content` is that evidence.

        Without `judges`, the caller has put in `source.rewrites` how it stands to the generations before.
        """
        if change is None and origin == source.origin and source.is_read:
            return result_of(source, "unchanged")
        is_new, events_before = source.origin is None, self.batch.added
        if change is None and not source.is_rereadable and source.reading:
            reading = source.reading
            source.describe(self.batch, origin)
            source.finish(self.batch, reading)
            return result_of(source, "updated")
        if change and _goes_on_from_forgotten(source, content):
            return Result.forgotten(origin.path)
        number = change.generation if change else source.evidence.generation
        generation = Generation(source, origin, adapter, number, content, self._shelf)
        reconciler = Reconciler(self.batch, origin.format, generation.places, is_new)
        out: Transcript | None = None
        warnings: list[str] = []
        if judges and change and (number > 1 or origin.scrubbed):
            out, warnings = self._settle(generation, reconciler.tellings.values())
        parts = generation.parts() if generation.adapter.joint else []
        links = sorted({link for _, part in parts for link in links_of(generation.adapter, origin.path, part)})
        out = None if links else out or generation.decode()
        doomed = doomed_sessions(out, self._catalog.forgotten) if out else set()
        if out and doomed and len(doomed) == len(out._sessions):
            return Result.forgotten(origin.path)._replace(warnings=tuple(warnings))
        if out and is_new:
            _require_sessions(out, generation.adapter)
        if out and source.origin and generation.number > source.evidence.generation:
            self._keep_tags(source, origin, reconciler, out)
        scrubbed = self._capture(generation, change, doomed)
        source.link(self.batch, links)
        if out is None:
            status: Status = "new" if is_new else "updated"
            return Result(origin.path, status, source=source.id, warnings=tuple(warnings), awaits_others=True)
        reconciler.format, reconciler.sources = generation.origin.format, generation.places
        reconciler.sync(out, leave_out=doomed, may_supersede=not source.described.scrubbed)
        sessions = sum(not draft.describes_only for id, draft in out._sessions.items() if id not in doomed)
        finish_reading(self.batch, [source], scrubbed or out, reconciler.extended(), sessions)
        out.clear()  # Drafts and their transcript refer to each other, and would wait for the garbage collector.
        if self._shelf.kept_all_actions:
            self._tellings |= {stream: reconciler.tellings[stream] for stream in reconciler.extended()}
        result = result_of(source, "new" if is_new else "updated" if self.batch.added > events_before else "unchanged")
        return result._replace(warnings=(*result.warnings, *warnings))

    def _settle(
        self, generation: Generation, tellings: Collection[SessionStream]
    ) -> tuple[Transcript | None, list[str]]:
        """For new content at a known path, which may be an edit, another run, or the rest of a log that was emptied."""
        source, path, known = generation.source, generation.origin.path, generation.source.described
        is_rewritten = not starts_with(generation.content, source.given)
        if not is_rewritten:
            generation.number = source.evidence.generation
        elif generation.number == source.evidence.generation:
            generation.number += 1  # It starts with what `forget` left, and not with what the file held.
        left_over = (told.place[0] != generation.number for telling in tellings for told in telling.steps.values())
        if not is_rewritten and (known.scrubbed or not any(left_over)) and not source.follows(generation.number):
            return None, []
        if generation.origin.format != known.format:
            # Without its header, the rest of a log may pass for another format.
            origin = replace(generation.origin, format=known.format, options=known.options)
            as_before = replace(generation, origin=origin, adapter=self._as_configured(known))
            if (out := as_before.continued(by_session(tellings))) is not None:
                generation.origin, generation.adapter = as_before.origin, as_before.adapter
                return out, []
        if generation.origin.redacted != known.redacted:
            source.rewrites.setdefault(generation.number, Rewrite())
            return None, []
        forgotten = self._catalog.forgotten if is_rewritten else {}
        try:
            out, edited = generation.settle(tellings, forgotten)
        except UnreadableLog:
            if generation.adapter.joint:
                return None, []
            raise
        warnings = []
        if edited:
            warnings.append(
                f"{path}: it was edited, which replaces steps of {counted(len(edited), 'session')};"
                " if this is another run, give each run a file or ids of its own"
            )
        if left_out := doomed_sessions(out, forgotten):
            warnings.append(f"{path}: left out {counted(len(left_out), 'session')} with the id of a forgotten one")
        return out, warnings

    def _keep_tags(self, source: Source, origin: Origin, reconciler: Reconciler, out: Transcript) -> None:
        """A source has one set of `--tag` values, and those of a new run must not pass to the run before it."""
        old = {name: value for name, value in source.described.tags.items() if origin.tags.get(name) != value}
        for id, telling in by_session(reconciler.tellings.values()).items() if old else ():
            was_there = any(told.place[0] == source.evidence.generation for told in telling.steps.values())
            if was_there and id not in out._sessions:
                add_note(self.batch.log, id, {"tags": old})

    def _capture(self, generation: Generation, change: Change | None, doomed: set[str]) -> Transcript | None:
        """Stores its bytes without those of the doomed sessions. Where there are any, returns what the rest tells."""
        source, origin, content = generation.source, generation.origin, generation.content
        scrubbed = None
        if doomed:
            names = source.names(generation.number)
            scrubbed = without_sessions(generation.adapter, generation.parts(), names, lambda _: doomed)
            origin = replace(origin, scrubbed=True)
            if (kept := scrubbed.contents[-1]) is not None:
                content = Content(kept)
                change = source.evidence.compare(content)
        if generation.number > (change.generation if change else source.evidence.generation):
            change = Change(generation.number, 0, sha256())
        elif change and change.generation > generation.number:
            # What is left of a file that only grew need not start with what was left of it before.
            source.rewrites[change.generation] = Rewrite(source.follows(generation.number))
            generation.number = change.generation
        was_rereadable = source.is_rereadable is True
        source.describe(self.batch, origin)
        source.log_rewrites(self.batch)
        if change is not None:
            source.evidence.capture(self.batch, content, change)
        if scrubbed:
            source.scrub(self.batch, state_of(generation.content), was_rereadable and scrubbed.is_faithful)
        return scrubbed.out if scrubbed else None


def _goes_on_from_forgotten(source: Source, content: Content) -> bool:
    """The rest of an emptied log may not name its session, and the header that did has been erased."""
    is_erased = source.origin is not None and source.origin.scrubbed and not source.evidence.size
    return is_erased and bool(source.follows(source.evidence.generation)) and starts_with(content, source.given)


def recorded_adapter(origin: Origin) -> Adapter:
    if origin.format not in format_names():
        raise TracestoreError(
            f"a source was read with the adapter `{origin.format}`, which is not installed",
            "install the package that provides it, then try again",
        )
    return adapter_class(origin.format)(origin.options)


def _require_sessions(out: Transcript, adapter: Adapter) -> None:
    if out._sessions:
        return
    if out._problems:
        first = min(out._problems)
        raise UnreadableLog(
            f"no session could be read from it as {adapter.name}; line {first.line}: {first.message}",
            "correct that line, or name the right format with --input-format",
        )
    raise NotYetALog(f"it holds no {adapter.name} session", NOT_YET)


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
