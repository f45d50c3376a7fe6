import fcntl
import os

import pytest
from harness import run, write_lines
from logs import call


def test_every_append_holds_the_write_lock(store, monkeypatch):
    """Without it, an old SQLite can lose a commit. That is too rare to wait for, so the lock itself is watched."""
    from eventsourcing.sqlite import SQLiteAggregateRecorder

    insert, appends = SQLiteAggregateRecorder.insert_events, []

    def watched(recorder, events):
        another_writer = os.open(store.log._lock, os.O_RDWR | os.O_CREAT)
        with pytest.raises(BlockingIOError):
            fcntl.flock(another_writer, fcntl.LOCK_SH | fcntl.LOCK_NB)
        os.close(another_writer)
        appends.append(events)
        return insert(recorder, events)

    monkeypatch.setattr(SQLiteAggregateRecorder, "insert_events", watched)
    assert run("ingest", write_lines("run.jsonl", call("a"))).status == 0
    assert appends
