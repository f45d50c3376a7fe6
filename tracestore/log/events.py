"""The bytes of an event. docs/log-format.md describes them, and they never change."""

from __future__ import annotations

from typing import NamedTuple

from tracestore.errors import DamagedLog

FORMAT = 1

STORE_CREATED = "store.created.v1"
SOURCE_DESCRIBED = "source.described.v1"
SOURCE_LINKED = "source.linked.v1"
SOURCE_READ = "source.read.v1"
SOURCE_REWRITTEN = "source.rewritten.v1"
SOURCE_SCRUBBED = "source.scrubbed.v1"
EVIDENCE_CAPTURED = "evidence.captured.v1"
SESSION_DESCRIBED = "session.described.v1"
SESSION_SUPERSEDED = "session.superseded.v1"
SESSION_FORGOTTEN = "session.forgotten.v1"
STEP_RECORDED = "step.recorded.v1"
STEP_REVISED = "step.revised.v1"
STEP_WITHDRAWN = "step.withdrawn.v1"
STEPS_ARRANGED = "steps.arranged.v1"
USAGE_RECORDED = "usage.recorded.v1"
NOTE_ADDED = "note.added.v1"
SESSION_TAGGED = "session.tagged.v1"
STORY_MARKED = "story.marked.v1"
STORY_JUDGED = "story.judged.v1"

STORE_STREAM = "store"
FORGOTTEN_STREAM = "forgotten"
SOURCE_ID_LENGTH = 12

HASH_BYTES = 32
NO_HASH = bytes(HASH_BYTES)
PRESENT, ERASED = b"p", b"x"
PAYLOAD_START = HASH_BYTES + 1


class Event(NamedTuple):
    """`state` is the event's hash, a mark, and then its payload, or the payload's digest once that is erased."""

    stream: str
    version: int
    topic: str
    state: bytes

    # With these it serves as eventsourcing's StoredEvent, which costs more to make than an event costs to insert.
    @property
    def originator_id(self) -> str:
        return self.stream

    @property
    def originator_version(self) -> int:
        return self.version

    @property
    def hash(self) -> bytes:
        return self.state[:HASH_BYTES]

    @property
    def erased(self) -> bool:
        return self.state[HASH_BYTES:PAYLOAD_START] == ERASED

    def parts(self) -> tuple[bytes, bytes]:
        """The payload's line of JSON, and the zstd frame after it, if any."""
        end = self.state.index(b"\n", PAYLOAD_START)
        return self.state[PAYLOAD_START:end], self.state[end + 1 :]


def evidence_stream(source: str) -> str:
    return source + ":raw"


def source_of(stream: str) -> str:
    return stream[:SOURCE_ID_LENGTH]


def damaged(stream: str, version: int) -> DamagedLog:
    return DamagedLog(
        f"event {version} of stream {stream} in the log is damaged",
        "`tracestore audit` names its session; restore the log from a backup",
    )
