"""Google's Agent Development Kit: a session as JSON, a list of its events, or a session service's database."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable, Iterator
from typing import Any

from tracestore.adapters.dialects import text_of
from tracestore.adapters.dialects.gemini import add_parts, fields_of, gemini_usage, parts_of, words_of
from tracestore.adapters.dialects.labels import file_stem
from tracestore.adapters.dialects.speaker import Speaker
from tracestore.adapters.sqlite_rows import columns, rows
from tracestore.sdk import Adapter, Decoder, Record, Sample, SessionDraft, Transcript, parse_json

Event = dict[str, Any]

_EVENTS = "select * from events where app_name = ? and user_id = ? and session_id = ? order by timestamp, rowid"
# The oldest schema has a column for each field. Its `actions` are pickled, and are not read.
_JSON_COLUMNS = ("content", "usage_metadata", "grounding_metadata")
_PLAIN_COLUMNS = ("id", "invocation_id", "author", "timestamp", "partial", "error_code", "error_message")
# The other actions are state and requests for credentials, which are not captured.
_ACTIONS = ("compaction", "rewindBeforeInvocationId")


def _stored_event(row: dict[str, Any]) -> Any:
    if "event_data" not in row:
        event = {name: parse_json(row[name], row[name]) for name in _JSON_COLUMNS if name in row}
        return event | {name: row[name] for name in _PLAIN_COLUMNS if name in row}
    if type(event := parse_json(row["event_data"])) is not dict:
        return "a damaged row"
    actions = fields_of(event.get("actions") or {})
    return event | {"actions": {name: actions[name] for name in _ACTIONS if name in actions}}


class AdkDecoder(Decoder):
    def __init__(self, out: Transcript) -> None:
        super().__init__(out)
        self._sessions: dict[str, _Events] = {}

    def feed(self, record: Record) -> None:
        fields = fields_of(record.value)
        if "events" not in fields:
            self._session("events", file_stem(record.path)).add(fields)
            return
        name, tags = fields["id"], {"app": fields.get("appName"), "user": fields.get("userId")}
        # An id that the application chose names one session only within its app and user.
        events = self._session(name if self.out.identify(name) == name else "{app}/{user}/".format(**tags) + name, name)
        events.session.tags |= tags
        for event in fields["events"]:
            if type(event) is dict:
                events.add(fields_of(event))
            else:
                events.session.leave_unread("an event that is no object")

    def _session(self, id: str, name: str) -> _Events:
        session = self.out.session(id)
        session.name = name
        if id not in self._sessions:
            self._sessions[id] = _Events(session)
        return self._sessions[id]


class _Events(Speaker):
    """One session. Its agents all see each other's events, so a transfer is a call and starts no subagent."""

    def __init__(self, session: SessionDraft) -> None:
        super().__init__(session)
        self._seen: set[str] = set()
        self._turn_starts: dict[str | None, int] = {}

    def add(self, event: Event) -> None:
        id = event.get("id")
        if event.get("partial") or id in self._seen:  # A whole event follows its streamed pieces.
            return
        self._seen.update(filter(None, [id]))
        self._turn_starts.setdefault(event.get("invocationId"), len(self.keys))
        self.begin(id, event.get("timestamp"))
        self._add_search(fields_of(event.get("groundingMetadata", {})))
        if content := event.get("content"):
            is_given = content.get("role") == "user"
            add_parts(
                self, content.get("parts"), "prompt" if event["author"] == "user" else "context" if is_given else "text"
            )
        elif "output" in event:  # Of a workflow's node.
            self.say("message", text_of(event["output"]))
        self.say("error", ": ".join(event[name] for name in ("errorCode", "errorMessage") if name in event))
        if "errorCode" not in event:
            self.end_reply(event.get("finishReason"))
        self._act(fields_of(event.get("actions", {})))
        if counts := event.get("usageMetadata"):
            self.add_usage(gemini_usage(counts, event.get("modelVersion")))

    def _add_search(self, grounding: Event) -> None:
        """Gemini's own search leaves no call, only what the reply was grounded on."""
        pages = [chunk["web"] for chunk in grounding.get("groundingChunks", ()) if chunk.get("web")]
        if queries := grounding.get("webSearchQueries"):
            hits = [{"url": page.get("uri"), "title": page.get("title")} for page in pages]
            self.call(None, "google_search", {"queries": queries}, "search")
            self.result(None, "\n".join(f"{hit['title']} {hit['url']}" for hit in hits), "ok", {"results": hits})

    def _act(self, actions: Event) -> None:
        if compaction := actions.get("compaction"):
            self.say("compaction", words_of(parts_of(fields_of(compaction)["compactedContent"]["parts"])))
        if (turn := actions.get("rewindBeforeInvocationId")) and turn in self._turn_starts:
            for key in self.keys[self._turn_starts[turn] :]:
                if step := self.session.get(key):
                    step.dropped = True


class Adk(Adapter):
    name = "adk"
    description = "Google ADK: sessions as JSON, and the SQLite files of its session services"
    decoder = AdkDecoder

    def sniff(self, sample: Sample) -> bool:
        first = fields_of(sample.first)
        return {"appName", "events"} <= first.keys() or {"invocationId", "author", "actions"} <= first.keys()

    def sniff_database(self, database: sqlite3.Connection) -> bool:
        return {"app_name", "user_id", "session_id", "invocation_id"} <= columns(database, "events")

    def database_parts(self, database: sqlite3.Connection) -> Iterator[tuple[str, Iterable[dict[str, Any] | bytes]]]:
        query = "select distinct app_name, user_id, session_id from events order by 1, 2, 3"
        for app, user, id in database.execute(query).fetchall():
            about = {"id": id, "appName": app, "userId": user}
            events = map(_stored_event, rows(database, _EVENTS, app, user, id))
            yield f"{app}/{user}/{id}", [about | {"events": [event]} for event in events]
