"""What cannot be read is named for what it is."""

import bz2
import lzma
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest
from harness import DEMO, run

from tracestore.sdk import registry


def refusal(*arguments):
    ran = run(*arguments)
    assert ran.status == 2
    return ran.err


def test_a_workbook():
    with zipfile.ZipFile("checks.xlsx", "w") as workbook:
        workbook.writestr("xl/workbook.xml", "<workbook/>")
    assert "save the sheet as CSV" in refusal("ingest", "checks.xlsx")


@pytest.mark.parametrize("packing", [bz2, lzma])
def test_another_packing(packing):
    Path("log").write_bytes(packing.compress(b'{"verify": "PASS"}'))
    assert "unpack it first" in refusal("ingest", "log")


def test_a_database_of_another_format_than_the_one_named():
    with closing(sqlite3.connect("log.sqlite")) as database:
        database.execute("create table transcript_events (session_id, seq, event_json)")
    assert "not dsh's" in refusal("ingest", "log.sqlite", "--input-format", "dsh")


def test_a_file_for_a_store():
    Path("runs.db").touch()
    assert "a store is a folder" in refusal("sessions", "--store", "runs.db")


def test_a_forgotten_log():
    run("ingest", DEMO)
    run("forget", "false-pass", "--yes")
    Path("copy.jsonl").write_bytes(b"".join(path.read_bytes() for path in DEMO.rglob("*false-pass*.jsonl")))
    assert "were forgotten" in run("ingest", "copy.jsonl").err


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"a":' * 2000 + "1" + "}" * 2000 + "\n", "nested deeper than the limit"),
        ('{\n "verify": "PASS"\n "primary_source_found": false\n}\n', "line 3 is not valid JSON"),
    ],
    ids=["deep", "no comma"],
)
def test_json_that_cannot_be_parsed(text, cause):
    Path("log.json").write_text(text)
    assert cause in refusal("ingest", "log.json")


def test_a_source_whose_adapter_is_gone(monkeypatch):
    run("ingest", DEMO)
    installed = {name: entry for name, entry in registry.installed().items() if name != "openclaw"}
    monkeypatch.setattr(registry, "installed", lambda: installed)
    registry.adapter_class.cache_clear()
    assert "install the package" in refusal("rebuild", "--reread")
