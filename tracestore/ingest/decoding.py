"""Feeds records to an adapter's decoder, so that no bad record stops the rest."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from tracestore.errors import UnreadableLog
from tracestore.log.frames import Shelf
from tracestore.log.sources import Origin
from tracestore.sdk import SHAPE_ERRORS, Adapter, Content, Record, Transcript

# Steps are packed every so many records, so that a long log is never in memory as objects.
_PACK_EVERY = 500


class Decoding:
    """One decoder and its transcript. `sources` gives the path and id scope of each source that is fed.

    `names` are from `Source.names`.
    """

    def __init__(
        self,
        adapter: Adapter,
        sources: Sequence[tuple[str, str]],
        track_owners: bool = False,
        names: Mapping[str, str] | None = None,
    ) -> None:
        self.out = Transcript([scope for _, scope in sources], adapter.blind)
        self.out._reruns = names or {}
        if track_owners:
            self.out._owners = set()
        self._decoder = adapter.decoder(self.out)
        self._paths = [path for path, _ in sources]
        self._counts = [0] * len(sources)

    def add_source(self, path: str, scope: str) -> None:
        self.out._scopes = [*self.out._scopes, scope]
        self._paths.append(path)
        self._counts.append(0)

    def feed(self, records: Iterable[Record], source: int = 0) -> None:
        out, feed, path, index = self.out, self._decoder.feed, self._paths[source], self._counts[source]
        for record in records:
            record.path, record.source, record.index = path, source, index
            out.at = record
            index += 1
            if record.problem:
                out.warn(record.problem)
            if record.value is None:
                continue
            try:
                feed(record)
            except SHAPE_ERRORS as error:
                out.at = record
                out._fail(_describe(error))
            if index % _PACK_EVERY == 0:
                out._pack()
        self._counts[source] = index

    def flush(self) -> Transcript:
        try:
            self._decoder.flush()
        except SHAPE_ERRORS as error:
            raise UnreadableLog(
                f"the record near line {self.out.at.line} has an unexpected shape ({_describe(error)})",
                "check that the file is whole, or name its format with --input-format",
            ) from error
        self.out._report_lost_calls()
        self.out._pack()
        return self.out


def decode(
    adapter: Adapter,
    sources: Sequence[tuple[Origin, Content]],
    shelf: Shelf | None = None,
    names: Mapping[str, str] | None = None,
) -> Transcript:
    decoding = Decoding(adapter, [(origin.path, origin.scope) for origin, _ in sources], names=names)
    decoding.out._shelf = shelf or decoding.out._shelf
    for index, (_, content) in enumerate(sources):
        decoding.feed(adapter.records(content), index)
    return decoding.flush()


def _describe(error: Exception) -> str:
    return f"no field {error}" if isinstance(error, KeyError) else str(error)[:120]
