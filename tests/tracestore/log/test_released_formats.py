"""Stores that earlier releases wrote. They are never regenerated: users have ones like them."""

import json
import re
import shutil
from hashlib import sha256

import pytest
from harness import FIXTURES, run, write_lines
from logs import call

from tracestore.log import events
from tracestore.store import Store

STORES = FIXTURES / "stores"
# Topics that are younger than the latest frozen store.
ADDED_SINCE = {events.SOURCE_REWRITTEN, events.SOURCE_SCRUBBED}


@pytest.fixture(params=range(1, events.FORMAT + 1))
def frozen(request, tmp_path, monkeypatch):
    folder = shutil.copytree(STORES / f"format-{request.param}", tmp_path / "store")
    monkeypatch.setenv("TRACESTORE_STORE", str(folder))
    return json.loads((folder / "holds.json").read_text())


def assert_it_holds(frozen):
    for query, rows in frozen["queries"].items():
        assert run("sql", query, "--json").json == rows
    with Store() as store:
        evidence = [
            [path, sha256(b"".join(content.blocks())).hexdigest()] for path, *_, content in store.read.evidence()
        ]
    assert evidence == frozen["evidence"]
    assert run("audit", "--expect", frozen["digest"]).status == 0


def test_it_opens_whole(frozen):
    assert_it_holds(frozen)


def test_it_can_be_read_again_and_added_to(frozen):
    assert run("rebuild", "--reread").status == 0
    assert_it_holds(frozen)
    assert run("ingest", write_lines("new.jsonl", call("a"))).status == 0
    assert run("audit", "--expect", frozen["digest"]).status == 0


def test_the_latest_holds_every_topic(tmp_path):
    topics = {
        value for value in vars(events).values() if isinstance(value, str) and re.fullmatch(r"[a-z.]+\.v\d+", value)
    }
    with Store(shutil.copytree(STORES / f"format-{events.FORMAT}", tmp_path / "store")) as store:
        assert {event.topic for _, event in store.log.scan()} == topics - ADDED_SINCE
