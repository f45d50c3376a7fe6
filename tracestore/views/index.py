"""The first half of projecting: follow the log, list its sources and tellings, and note which sessions changed."""

from __future__ import annotations

import sqlite3
from typing import Any

import orjson

from tracestore.log import events
from tracestore.log.chain import head_of
from tracestore.log.events import Event, damaged
from tracestore.views.database import Views, get_meta, set_meta, tick

_PAGE = 20_000
_OF_A_TELLING = (
    events.STEP_RECORDED,
    events.STEP_REVISED,
    events.STEP_WITHDRAWN,
    events.STEPS_ARRANGED,
    events.USAGE_RECORDED,
    events.SESSION_SUPERSEDED,
)
_UNREAD = (*_OF_A_TELLING, events.EVIDENCE_CAPTURED, events.SOURCE_READ, events.STORE_CREATED)


def follow_log(views: Views) -> None:
    end = views.log.end()
    while (position := int(views.meta()["position"])) < end:
        page = views.log.changes(position, _PAGE, _UNREAD)
        last = page[-1][0]
        last_hash = views.log.hash_at(last) or b""
        with views.writing() as database:
            if get_meta(database, "position") != str(position):
                continue  # Another process did this page.
            indexer = _Indexer(database)
            for _, stream, version, topic, state in page:
                if state is None:
                    indexer.streams.add(stream)
                elif not (event := Event(stream, version, topic, state)).erased:
                    try:
                        indexer.apply(event, head_of(event))
                    except (ValueError, LookupError, TypeError):
                        raise damaged(stream, version) from None
            indexer.finish()
            set_meta(database, position=last, hash=last_hash.hex())


class _Indexer:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._run = database.execute
        self._database = database
        self._clock = tick(database)
        self.streams: set[str] = set()

    def apply(self, event: Event, head: Any) -> None:
        match event.topic:
            case events.SESSION_DESCRIBED:
                self._touch("select parent from tellings where stream = ? and parent is not null", event.stream)
                values = event.stream, head["id"], head["parent"]
                self._run("replace into tellings (stream, session, parent) values (?, ?, ?)", values)
                self.streams.add(event.stream)
            case events.SOURCE_DESCRIBED:
                self._run(
                    "replace into sources (id, path, host, format, opening, tags) values (?, ?, ?, ?, ?, ?)",
                    (event.stream, head["path"], head["host"], head["format"], head["opening"], _json(head["tags"])),
                )
                if event.version > 1:
                    # Its steps may be told under any source that it is linked with.
                    linked = (
                        "select b.source from links a join links b using (link) where a.source = ?1 union select ?1"
                    )
                    for (source,) in self._run(linked, (event.stream,)).fetchall():
                        self._touch("select session from tellings where stream between ?1 and ?1 || '~'", source)
            case events.SOURCE_LINKED:
                self._run("delete from links where source = ?", (event.stream,))
                links = [(link, event.stream) for link in head["links"]]
                self._database.executemany("replace into links (link, source) values (?, ?)", links)
            case events.SESSION_TAGGED:
                self._run(
                    "replace into kept_tags (session, tags) values (?, ?)", (head["session"], _json(head["tags"]))
                )
                self._touch("select ? as session", head["session"])
            case events.NOTE_ADDED:
                names = ("session", "key", "rule", "subject", "review", "text", "time")
                tags = _json(head["tags"]) if head.get("tags") else None
                self._run(
                    f"replace into notes ({', '.join(names)}, tags, version) values (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                    (*map(head.get, names), tags, event.version),
                )
                if tags:
                    self._touch("select ? as session", head["session"])
            case events.STORY_JUDGED:
                self._run(
                    "replace into notes (session, version, time, opinions) values (?, ?, ?, ?)",
                    (head["session"], event.version, head["time"], _json(head["opinions"])),
                )
                self._touch("select ? as session", head["session"])

    def finish(self) -> None:
        self._database.executemany(
            "replace into dirty (session, clock) select session, ? from tellings where stream = ?",
            [(self._clock, stream) for stream in self.streams],
        )

    def _touch(self, sessions: str, parameter: str) -> None:
        self._run(f"replace into dirty (session, clock) select *, {self._clock} from ({sessions})", (parameter,))


def _json(value: Any) -> str:
    return orjson.dumps(value).decode()
