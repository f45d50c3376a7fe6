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
FROZEN = [*(f"format-{number}" for number in range(1, events.FORMAT + 1)), "format-1-with-verdicts"]


@pytest.fixture(params=FROZEN)
def frozen(request, tmp_path, monkeypatch):
    folder = shutil.copytree(STORES / request.param, tmp_path / "store")
    monkeypatch.setenv("TRACESTORE_STORE", str(folder))
    return json.loads((folder / "holds.json").read_text())


def assert_it_holds(frozen, new_tags=()):
    for query, rows in frozen["queries"].items():
        found = run("sql", query, "--json").json
        for row, old in zip(found, rows, strict=True):
            if new_tags and row.get("tags"):
                row["tags"], old["tags"] = json.loads(row["tags"]), json.loads(old["tags"])
                row["tags"] = {k: v for k, v in row["tags"].items() if k in old["tags"] or k not in new_tags}
        assert found == rows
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
    assert_it_holds(frozen, new_tags=["cwd"])  # More adapters now read the working folder.
    assert run("ingest", write_lines("new.jsonl", call("a"))).status == 0
    assert run("audit", "--expect", frozen["digest"]).status == 0


def test_they_hold_every_topic(tmp_path):
    topics = {
        value for value in vars(events).values() if isinstance(value, str) and re.fullmatch(r"[a-z.]+\.v\d+", value)
    }
    held = set()
    for name in FROZEN:
        with Store(shutil.copytree(STORES / name, tmp_path / name)) as store:
            held |= {event.topic for _, event in store.log.scan()}
    assert held == topics
