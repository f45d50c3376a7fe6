import gzip
import json
import os
import sqlite3
import tempfile
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from unittest.mock import patch

import pytest
from harness import DEMO, FIXTURES, everything_in, store_of
from hypothesis import given, settings
from hypothesis import strategies as st

from tracestore.ingest import follow
from tracestore.ingest.follow import Follower, watch
from tracestore.ingest.follow.updates import News
from tracestore.ingest.follow.watch import Watcher
from tracestore.ingest.report import Options
from tracestore.ingest.run import ingest
from tracestore.sdk import records
from tracestore.store import Store

LOGS = sorted([*DEMO.glob("*.jsonl"), *(FIXTURES / "formats").rglob("*.jsonl")])


def line(n, text="お知らせ"):
    step = {"tracestore": 1, "session": "ferry", "kind": "prompt", "id": f"p{n}", "text": f"{text} {n}"}
    return json.dumps(step, ensure_ascii=False).encode() + b"\n"


class Following:
    def __init__(self, store, folder, **options):
        self.store, self.log = store, Path(folder, "run.jsonl")
        self.follower = Follower(store, [str(folder)], Options(**options))
        self.news = News(store, self.follower.covers)

    def look(self):
        """The new problems, and whether a whole file was ingested."""
        with patch.object(follow, "ingest_files", wraps=follow.ingest_files) as slow:
            report = self.news.problems_in(self.follower.read())
        self.follower.warm()
        return [*report.warnings, *(failure.message for failure in report.failures)], slow.called

    def append(self, data):
        with self.log.open("ab") as file:
            file.write(data)
        return self.look()

    def texts(self):
        return [row["summary"] for row in self.store.read.sql("select summary from steps order by session, n")]

    def assert_same_as_one_ingest(self):
        self.follower.close()
        with store_of(self.log) as whole:
            assert everything_in(self.store) == everything_in(whole)
            marks = "select mark, yields, borrowed from marks order by 1, 2, 3"
            assert self.store.views.rows(marks) == whole.views.rows(marks)
        *_, (_, _, _, evidence) = self.store.read.evidence()
        assert evidence.whole() == self.log.read_bytes()


@contextmanager
def followed(**options):
    with tempfile.TemporaryDirectory() as folder, Store.temporary(following=True) as store:
        yield Following(store, os.path.realpath(folder), **options)


@pytest.fixture
def following():
    with followed() as following:
        yield following


@settings(max_examples=15)
@given(st.sampled_from(LOGS), st.data())
def test_following_ends_in_the_same_views_as_one_ingest(log, data):
    whole = log.read_bytes()
    line_ends = [at + 1 for at, byte in enumerate(whole) if byte == 10]
    cuts = data.draw(st.sets(st.sampled_from(line_ends), min_size=1, max_size=6))
    cuts = sorted(cuts | data.draw(st.sets(st.integers(1, len(whole)), max_size=2)) | {len(whole)})
    with followed() as following:
        for start, end in zip([0, *cuts], cuts, strict=False):
            following.append(whole[start:end])
        following.assert_same_as_one_ingest()


def test_new_lines_are_read_without_the_rest_and_half_a_line_waits(following):
    assert following.append(line(1)) == ([], True)
    assert following.append(line(2) + line(3)[:-4]) == ([], False)
    assert following.texts() == ["お知らせ 1", "お知らせ 2"]
    assert following.append(line(3)[-4:] + line(4)[:20]) == ([], False)
    assert len(following.texts()) == 3
    following.assert_same_as_one_ingest()


def test_a_last_record_without_its_newline_shows(following):
    following.append(line(1))
    following.append(line(2).rstrip())
    assert len(following.texts()) == 2


def test_a_rewrite_that_also_grows_is_noticed(following):
    following.append(line(1) + line(2))
    following.log.write_bytes(line(1, "訂正です") + line(2) + line(3))
    (warning,), was_read_whole = following.look()
    assert ("it was edited" in warning, was_read_whole) == (True, True)
    assert following.append(line(4)) == ([], False)
    following.assert_same_as_one_ingest()


def test_truncation_and_rotation_lose_nothing(following):
    following.append(line(1))
    following.append(line(2))
    following.log.write_bytes(line(1))
    following.look()
    assert len(following.texts()) == 2
    following.append(line(2) + line(3))
    following.log.rename(following.log.with_suffix(".1"))
    following.append(line(9))
    assert sorted(following.texts()) == [f"お知らせ {n}" for n in (1, 2, 3, 9)]


def test_another_ingest_of_the_same_file_does_no_harm(following):
    following.append(line(1))
    following.log.write_bytes(line(1) + line(2))
    ingest(following.store, [following.log])
    following.append(line(3))
    following.assert_same_as_one_ingest()


def test_redaction_covers_later_lines():
    key = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
    with followed(redact=True) as following:
        following.append(line(1))
        following.append(line(2, key))
        assert len(following.texts()) == 2
        assert not any(key.encode() in content.whole() for *_, content in following.store.read.evidence())


def test_a_compressed_log_is_followed(following):
    following.append(gzip.compress(line(1)))
    following.append(gzip.compress(line(2)))
    assert len(following.texts()) == 2


def test_problems_are_told_once_and_stop_nothing(following):
    bad = following.log.with_name("bad.gz")
    bad.write_bytes(b"\x1f\x8b not gzip at all")
    (problem,), _ = following.append(line(1))
    assert "cannot be decompressed" in problem
    bad.write_bytes(b"\x1f\x8b still not gzip")
    (problem,), _ = following.append(b"junk\n" + line(2))
    assert "run.jsonl:2: " in problem
    (problem,), was_slow = following.append(b'{"session": "ferry", "kind": "dance"}\n' + line(3))
    assert "run.jsonl:4: " in problem and not was_slow
    assert following.append(line(4).rstrip())[0] == []
    assert len(following.texts()) == 4


def test_only_a_few_files_stay_in_memory(following):
    logs = [following.log.with_name(f"{n}.jsonl") for n in range(3)]
    with patch.object(follow, "_MOST_TAILS", 2):
        for following.log in logs:
            following.append(line(1))
        was_slow = [following.append(line(2))[1] for following.log in reversed(logs)]
    assert was_slow == [False, False, True]


def test_a_live_database_is_read_when_its_wal_changes(following):
    path = following.log.with_name("state.db")
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.executescript("""
            pragma journal_mode = wal;
            create table schema_version (version integer);
            insert into schema_version values (6);
            create table sessions (id text primary key, source text, started_at real,
                system_prompt text, parent_session_id text);
            create table messages (id integer primary key, session_id text, role text, content text,
                tool_call_id text, tool_calls text, tool_name text, timestamp real);
            insert into sessions values ('desk', 'cli', 1787000000, null, null);
        """)
        for text in ("一", "二"):
            insert = (
                "insert into messages (session_id, role, content, timestamp) values ('desk', 'user', ?, 1787000001)"
            )
            database.execute(insert, (text,))
            assert following.follower.read({f"{path}-wal"}).failures == []
            assert following.texts()[-1] == text
            assert len(following.news.in_views()[0]) == 1


def test_folders_are_scanned_where_they_cannot_be_watched(tmp_path):
    warnings = []
    with (
        patch("watchfiles.watch", side_effect=OSError("OS file watch limit reached")),
        patch.object(watch, "_POLL_SECONDS", 0),
    ):
        changes = Watcher([str(tmp_path)], "store", warnings.append).changes()
        assert next(changes) is None
        assert None in islice(changes, 10)
    assert len(warnings) == 1 and "watch limit" in warnings[0]


def test_a_torn_record_is_waited_for_though_the_file_is_touched(following):
    spread = json.dumps(json.loads(line(2)), indent=2).encode() + b"\n"
    cut = spread.index(b'  "id"')
    assert following.append(line(1) + spread[:cut]) == ([], True)
    os.utime(following.log, (1, 1))
    assert following.look() == ([], True)
    assert following.append(spread[cut:]) == ([], True)
    following.assert_same_as_one_ingest()


def test_a_torn_record_is_known_by_its_type_and_not_by_its_words(following):
    with patch.object(records, "TORN", records.Torn("other words")):
        assert following.append(line(1) + line(2)[:-4]) == ([], True)
