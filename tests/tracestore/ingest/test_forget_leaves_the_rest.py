"""After `forget`, nothing of that session is on disk, and all else reads, rereads, exports and pushes as before.

Tried on every sample under fixtures/formats/, on each format's files joined into one, and on made-up logs.
"""

import json
import random
import re
import shutil
from pathlib import Path

import pytest
from harness import FIXTURES, everything_in
from logs import stored_bytes

from tracestore.admin.audit import audit
from tracestore.admin.push import push
from tracestore.ingest.forget import forget
from tracestore.ingest.linked import reread_everything
from tracestore.ingest.run import ingest
from tracestore.store import Store
from tracestore.views.lookups import with_subagents

FORMATS = sorted((FIXTURES / "formats").iterdir())


def texts_of(store, ids):
    """Runs of words that the sessions' steps hold, and that JSON spells in one way only."""
    steps = (step for id in ids for step in store.read.session(id).steps)
    bodies = (json.dumps([step.input, step.output], ensure_ascii=False) for step in steps)
    return {run.strip().encode() for body in bodies for run in re.findall(r"(?<!\\)\b[A-Za-z][A-Za-z0-9 ]{15,}", body)}


def raw_of(store):
    return b"\n".join(b"".join(content.blocks()) for *_, content in store.read.evidence())


def without(tables, ids):
    return {
        name: [row for row in rows if row.get("session", row.get("id")) not in ids] for name, rows in tables.items()
    }


def forget_and_check(store, logs, victim, private=None):
    doomed = with_subagents(store.views, [victim])
    others = [id for id in store.read.session_ids() if id not in doomed]
    before, raw = everything_in(store), raw_of(store)
    theirs = texts_of(store, others)
    heard = json.dumps(without(before, doomed)).encode() + b"\n".join(theirs)
    private = private or {text for text in texts_of(store, doomed) if text not in heard}
    has_kin = any(row["inherited"] for row in before["steps"]) or store.read.session(victim).parent

    forget(store, doomed)

    after = everything_in(store)
    assert store.read.session_ids() == others
    # A fork comes to own what it inherited, and a parent's findings rest on its subagents.
    assert has_kin or after == without(before, doomed)
    left = raw_of(store)
    assert [text for text in theirs if text in raw and text not in left] == []
    assert audit(store.log).damage == []
    assert not [result for result in reread_everything(store) if result.status == "failed"]
    assert everything_in(store) == after
    with Store.temporary() as team:
        assert push(store, team).failures == []
        assert everything_in(team) == after
    for path in Path(logs).rglob("*"):
        path.touch()
    assert ingest(store, [logs]).failures == []
    assert everything_in(store) == after
    on_disk = stored_bytes(store)
    assert [text for text in private if text in on_disk] == []


@pytest.mark.parametrize("folder", FORMATS, ids=lambda folder: folder.name)
def test_a_formats_samples(store, folder):
    logs = shutil.copytree(folder, "logs")
    ingest(store, [logs])
    forget_and_check(store, logs, random.Random(folder.name).choice(store.read.session_ids(roots_only=True)))
    forget(store, store.read.session_ids())
    assert (store.read.session_ids(), list(store.read.evidence())) == ([], [])


@pytest.mark.parametrize("folder", [f for f in FORMATS if len([*f.glob("*.jsonl")]) > 1], ids=lambda f: f.name)
def test_a_formats_samples_in_one_file(store, folder):
    Path("logs").mkdir()
    files = sorted(folder.glob("*.jsonl"))
    Path("logs/all.jsonl").write_bytes(b"\n".join(path.read_bytes() for path in files))
    ingest(store, ["logs"])
    forget_and_check(store, "logs", random.Random(folder.name).choice(store.read.session_ids()))


@pytest.mark.parametrize("format", ["atif", "inspect", "openai-agents", "langchain", "otlp"])
def test_a_subagent_in_its_parents_file(store, format):
    logs = shutil.copytree(FIXTURES / "formats" / format, "logs")
    ingest(store, [logs])
    ((subagent,),) = store.read.table("select max(id) from sessions where parent is not null")[1]
    forget_and_check(store, logs, subagent)


def rows(with_ids):
    said = ({"verify": "PASS", "primary_source_found": n % 2 == 0, "title": f"private story {n}"} for n in range(5))
    return [row | ({"id": f"n{n}"} if with_ids else {}) for n, row in enumerate(said)]


def chats():
    return [{"messages": [{"role": "user", "content": f"private story {n}"}]} for n in range(5)]


def as_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


LAYOUTS = {
    "table without ids": "verify,primary_source_found,title\n"
    + "".join(f"PASS,false,private story {n}\n" for n in range(5)),
    "lines without ids": as_lines(rows(False)),
    "array on one line": json.dumps(rows(True)),
    "indented array without ids": json.dumps(rows(False), indent=2),
    "document": json.dumps({"model": "m", "results": rows(True)}, indent=2),
    "document without ids": json.dumps({"results": rows(False)}),
    "document by id": json.dumps({f"n{n}": row for n, row in enumerate(rows(False))}),
    "nested document": json.dumps(
        {"runs": [{"arm": arm, "results": some} for arm, some in (("a", rows(True)[:3]), ("b", rows(True)[3:]))]}
    ),
    "conversations": as_lines(chats()),
    "arrays of messages": as_lines(chat["messages"] for chat in chats()),
    "rejected lines": as_lines(
        line
        for n in range(5)
        for line in (
            {
                "tracestore": 1,
                "session": f"s{n}",
                "kind": "prompt",
                "text": f"private story {n}",
                "time": f"private story {n}",
            },
            {"session": f"s{(n + 2) % 5}", "kind": f"private story {(n + 2) % 5}"},
        )
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_two_sessions_in_turn_from_a_file_of_many(store, layout):
    Path("logs").mkdir()
    Path("logs/all").write_text(LAYOUTS[layout])
    ingest(store, ["logs"])
    by_title = dict(store.read.table("select title, id from sessions")[1])
    assert len(by_title) == 5
    for title in sorted(random.Random(layout).sample(sorted(by_title), 2)):
        forget_and_check(store, "logs", by_title.pop(title), [title.encode()])
        assert all(kept.encode() in raw_of(store) for kept in by_title)
