import csv
import gzip
import io
import os
import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path

import duckdb
import pytest
from harness import FIXTURES, everything_in, ingested, run, store_of, write_lines

from tracestore.export import raw
from tracestore.sdk import Content

TRAM = FIXTURES / "formats/native/tram-line.jsonl"
KEY = "sk-" + "Zq7Lm2Xv9Tb4" * 3


def export(*arguments):
    ran = run("export", *arguments)
    assert ran.status == 0, ran.err
    return ran.out


def seen_in(path):
    """All but where things were read from."""
    with store_of(path) as store:
        tables = everything_in(store)
    return {
        table: [{key: row[key] for key in row.keys() - {"path", "line", "format"}} for row in rows]
        for table, rows in tables.items()
    }


def test_native_gives_the_same_store_again_for_every_format():
    export(FIXTURES / "formats", "--no-mask", "--out", "all.jsonl")
    original = seen_in(FIXTURES / "formats")
    assert len(original["findings"]) > 3
    assert seen_in("all.jsonl") == original


@pytest.mark.parametrize("format", ["atif", "otlp"])
def test_chat_formats_keep_calls_tokens_prompts_and_subagents(format):
    def gist(sessions):
        own = [step for session in sessions for step in session.steps if not step.inherited]
        return (
            sorted((s.input_tokens or 0, s.output_tokens or 0) for s in sessions),
            Counter((step.tool, step.outcome, step.facts.verdict) for step in own if step.tool),
            Counter(step.text for step in own if step.kind in ("prompt", "answer")),
        )

    sources = [TRAM, FIXTURES / "demo"]
    export(*sources, "--format", format, "--out", "out.json")
    again = ingested("out.json")
    assert {session.format for session in again} == {format}
    assert gist(again) == gist(ingested(*sources))
    (parent,) = (session for session in again if session.subagents)
    assert [step.kind for step in parent.subagents[0].steps] == ["prompt", "verify", "answer"]


def test_markdown(snapshot):
    text = export(TRAM, "--format", "markdown")
    assert "\n".join(line for line in text.split("\n") if not line.startswith(("- Id", "- Parent"))) == snapshot


def test_log_text_cannot_leave_its_fence_or_reach_the_terminal():
    write_lines("a.jsonl", {"session": "s", "tool": "t", "output": "```\n# \x1b[2J" + "x" * 5000})
    text = export("a.jsonl", "--format", "markdown")
    assert "````text\n```\n# ␛[2J" in text
    assert "[1,010 more characters left out]\n````" in text


def test_csv_cells_stay_text():
    write_lines(
        "a.jsonl",
        {"session": "=1+1", "kind": "session", "title": " @x", "tags": {"n": -3, "t": "＋1"}},
        {"session": "=1+1", "tool": "t"},
    )
    export("a.jsonl", "--out", "a.csv")
    assert Path("a.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    (row,) = csv.DictReader(io.StringIO(Path("a.csv").read_text("utf-8-sig")))
    assert [row[key] for key in ("name", "title", "tag.n", "tag.t", "cost")] == ["'=1+1", "' @x", "-3", "'＋1", ""]


def test_sqlite_agrees_with_the_sql_command():
    export(TRAM, "--out", "a.db")
    with closing(sqlite3.connect("a.db")) as database, store_of(TRAM) as store:
        for table in ("sessions", "steps", "findings"):
            columns = {row[1] for row in database.execute(f"pragma table_info({table})")}
            shared = [name for name in store.read.table(f"select * from {table}")[0] if name in columns]
            query = f"select {', '.join(shared)} from {table} order by 1, 2"
            assert len(shared) > 10
            assert database.execute(query).fetchall() == store.read.table(query)[1] != []


def test_parquet_is_partitioned_by_date_for_duckdb():
    def query(columns, table):
        files = f"read_parquet('out/{table}/*/*.parquet', hive_partitioning = true)"
        return duckdb.sql(f"select {columns} from {files} group by all order by all").fetchall()

    export(TRAM, write_lines("timeless.jsonl", {"session": "s", "tool": "t"}), "--format", "parquet", "--out", "out")
    assert query("date::text, sum(input_tokens)", "sessions") == [("2026-03-02", 2680), (None, None)]
    assert query("count(*), count(*) filter (verdict = 'PASS' and not primary_source_found)", "steps") == [(11, 1)]
    assert run("export", TRAM, "--format", "parquet", "--out", "out").status == 2
    export(TRAM, "--format", "parquet", "--out", "out", "--force")
    assert query("count(*)", "sessions") == [(2,)]


@pytest.mark.parametrize("format", ["native", "atif", "otlp", "markdown", "csv", "sqlite", "parquet"])
def test_secrets_are_masked_unless_asked_not_to(format):
    def written(out):
        if format == "parquet":
            return str(duckdb.sql(f"select * from read_parquet('{out}/*/*/*', union_by_name = true)").fetchall())
        return Path(out).read_bytes().decode(errors="replace")

    write_lines(
        "a.jsonl",
        {"session": "s", "kind": "session", "tags": {"key": KEY}},
        # Its summary, which is the session's title, ends inside the key.
        {"session": "s", "kind": "prompt", "text": "x " * 42 + KEY},
        {"session": "s", "tool": "login", "input": {"password": "open sesame"}, "output": KEY, "details": [KEY]},
    )
    export("a.jsonl", "--format", format, "--out", "masked")
    export("a.jsonl", "--format", format, "--out", "plain", "--no-mask")
    assert KEY[:9] not in written("masked")
    assert "sesame" not in written("masked")
    assert KEY in written("plain")


def test_sessions_are_chosen_by_name_and_written_once():
    run("ingest", TRAM, FIXTURES / "formats/decision-log/actions.jsonl")
    text = export("tram-01-fare", "tram-01", "library", "--format", "csv")
    assert [row["name"] for row in csv.DictReader(io.StringIO(text))] == ["tram-01", "tram-01-fare", "library"]
    export("tram-01", "--format", "raw", "--out", "out")
    assert os.listdir("out") == [TRAM.name]


def test_raw_gives_back_each_generation_after_the_source_is_gone():
    first, second = (b'\xef\xbb\xbf{"session": "s", "tool": "%s"}\r\njunk' % tool for tool in (KEY.encode(), b"b"))
    for data in (first, second):
        Path("a.jsonl.gz").write_bytes(gzip.compress(data))
        run("ingest", "a.jsonl.gz")
    os.remove("a.jsonl.gz")
    export("--format", "raw", "--out", "out")
    assert {path.name: path.read_bytes() for path in Path("out").iterdir()} == {
        "a.earlier-1.jsonl": first,
        "a.jsonl": second,
    }


def test_raw_names_are_safe_and_distinct(tmp_path):
    paths = ["/l/a.zip!/../../x", "/l/s.db#../y", "/l/A", "/l/a", "/l/d", "/l/d/e\x1b", "/l/" + "語" * 200]
    raw.write([(path, 1, True, Content(path.encode())) for path in paths], tmp_path / "out", force=False)
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert sorted(file.read_text() for file in files) == sorted(paths)
    assert all(file.is_relative_to(tmp_path / "out") and str(file).isprintable() for file in files)
    assert len({str(file).lower() for file in files}) == len(paths)


@pytest.mark.parametrize(("format", "out"), [("native", TRAM.name), ("sqlite", TRAM.name), ("raw", ".")])
def test_a_users_file_is_replaced_only_by_force(format, out):
    Path(TRAM.name).write_text("mine")
    ran = run("export", TRAM, "--format", format, "--out", out)
    assert (ran.status, Path(TRAM.name).read_text(), os.listdir()) == (2, "mine", [TRAM.name])
    assert "--force" in ran.err
    export(TRAM, "--format", format, "--out", out, "--force")
    assert Path(TRAM.name).read_bytes() != b"mine"


@pytest.mark.parametrize(
    ("arguments", "said"),
    [([], "there is no store"), ([TRAM, "--format", "raw"], "add --out FOLDER"), ([TRAM, "--out", "."], "is a folder")],
)
def test_a_wrong_call_is_explained(arguments, said):
    ran = run("export", *arguments)
    assert (ran.status, ran.out) == (2, "")
    assert said in ran.err


@pytest.mark.parametrize("format", ["atif", "otlp"])
def test_a_parent_is_kept_where_no_call_names_the_subagent(format):
    lines = []
    for name, parent in {"top": None, "child": "top", "grandchild": "child", "orphan": "absent"}.items():
        lines.append({"tracestore": 1, "session": name, "kind": "session", "parent": parent})
        lines += [{"session": name, "kind": kind, "text": name} for kind in ("prompt", "answer")]
    assert run("export", write_lines("log.jsonl", *lines), "--format", format, "--out", "out.jsonl").status == 0
    read = {session.title: session for session in ingested("out.jsonl")}
    assert (read["child"].parent, read["grandchild"].parent) == (read["top"].id, read["child"].id)
    assert read["orphan"].parent.startswith("absent@")
    assert not any("tracestore.parent" in session.tags for session in read.values())


def test_the_extension_parquet_chooses_parquet():
    assert run("export", FIXTURES / "demo", "--out", "runs.parquet").status == 0
    assert list(Path("runs.parquet").glob("steps/*/*.parquet"))


def test_otlp_spans_name_their_model_and_provider_and_mark_a_failure():
    usage = {"model": "us.anthropic.claude-sonnet-4-5-20250929-v1:0", "input_tokens": 5, "output_tokens": 1}
    call = {"session": "s", "kind": "tool", "tool": "t", "output": "no", "outcome": "error", "usage": usage}
    request = run("export", write_lines("a.jsonl", call), "--format", "otlp").json
    spans = request["resourceSpans"][0]["scopeSpans"][0]["spans"]
    _, chat, tool = ({pair["key"]: pair["value"].get("stringValue") for pair in span["attributes"]} for span in spans)
    assert (chat["gen_ai.provider.name"], chat["gen_ai.request.model"]) == ("aws.bedrock", usage["model"])
    assert (chat.get("error.type"), tool["error.type"]) == (None, "_OTHER")
