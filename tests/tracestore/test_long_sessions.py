"""The paths that only very long logs take, reached by lowering their thresholds."""

import shutil

from harness import FIXTURES, everything_in, store_of, write_lines
from logs import OTHER_RUN, RUN, claude_turn

from tracestore.ingest import decoding
from tracestore.ingest.files import opening
from tracestore.ingest.run import ingest
from tracestore.log import chain, evidence, frames, session_streams
from tracestore.views import assemble, rows, writing

THRESHOLDS = [
    (frames, "IN_MEMORY", 0),
    (opening, "IN_MEMORY", 100),
    (opening, "BLOCK", 700),
    (evidence, "CHUNK", 1000),
    (decoding, "_PACK_EVERY", 2),
    (chain, "_BATCH_EVENTS", 7),
    (session_streams, "_PAGE", 3),
    (assemble, "_UNPACKED_BUDGET", 0),
    (rows, "_STEPS_MADE_AHEAD", 2),
    (writing, "ROWS_PER_TRANSACTION", 2),
]


def turns(session, count):
    return [record for number in range(count) for record in claude_turn(session, number)]


def test_they_give_the_same_views_and_leave_no_stray_rows(monkeypatch):
    for folder in ("demo", "formats/claude-code", "formats/otlp"):
        shutil.copytree(FIXTURES / folder, f"logs/{folder}")
    write_lines("logs/origin.jsonl", *turns(RUN, 3))
    write_lines("logs/fork.jsonl", *turns(OTHER_RUN, 6))
    counts = "select (select count(*) from step_rows), (select count(*) from marks)"
    with store_of("logs") as store:
        expected = everything_in(store), store.views.rows(counts)

    for module, name, value in THRESHOLDS:
        monkeypatch.setattr(module, name, value)
    write_lines("logs/fork.jsonl", *turns(OTHER_RUN, 4))
    with store_of("logs") as store:
        ingest(store, [write_lines("logs/fork.jsonl", *turns(OTHER_RUN, 6))])
        assert (everything_in(store), store.views.rows(counts)) == expected
        session = store.read.session(store.read.resolve("false-pass"))
    assert session.steps[6].input["status"] == "PASS"
