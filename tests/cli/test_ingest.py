import gzip
import io
import os
import sqlite3
import stat
import tarfile
import zipfile
from contextlib import closing
from pathlib import Path

import pytest
import zstandard
from harness import DEMO, FIXTURES, run, write_lines
from logs import RUN, call, claude_turn, prompt

from tracestore.ingest.formats import Formats
from tracestore.util import decompression

LOG = (DEMO / "false-pass.jsonl").read_bytes()


def count(table):
    return run("sql", f"select count(*) n from {table}", "--json").json[0]["n"]


def tarred(members):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, data in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))
    return buffer.getvalue()


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def test_the_summary_counts_what_became_of_each_source(snapshot):
    write_lines("logs/same.jsonl", call("a", "same"))
    write_lines("logs/grows.jsonl", call("a", "grows"))
    run("ingest", "logs")
    write_lines("logs/grows.jsonl", call("a", "grows"), call("b", "grows"))
    write_lines("logs/new.jsonl", call("a", "new"))
    Path("logs/notes.txt").write_text("not a log\n")
    assert run("ingest", "logs", "-v") == snapshot


def test_the_store_is_private():
    run("ingest", DEMO)
    folder = Path(os.environ["TRACESTORE_STORE"])
    assert {stat.S_IMODE(path.stat().st_mode) for path in [folder, *folder.iterdir()]} == {0o700, 0o600}


def test_a_newer_store_is_refused_by_name():
    run("ingest", DEMO)
    with closing(sqlite3.connect(Path(os.environ["TRACESTORE_STORE"], "log.db"))) as database:
        database.execute("pragma user_version = 7")
    for arguments in (["sessions"], ["ingest", DEMO], ["audit"]):
        ran = run(*arguments)
        assert (ran.status, "has format 7" in ran.err) == (2, True)


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b"dear diary\n", "not a log"),
        (b"", "is empty"),
        (LOG[:50], "unfinished"),
        (b'{"who": "x", "did": "y"}\n', "who"),
    ],
)
def test_a_named_file_that_is_no_log_is_an_error_every_time(content, said):
    Path("logs").mkdir()
    Path("logs/file").write_bytes(content)
    write_lines("logs/good.jsonl", call("a"))
    assert run("ingest", "logs").status == 0
    for _ in range(2):
        ran = run("ingest", "logs/file")
        assert (ran.status, said in ran.err) == (2, True)


def test_a_folder_with_no_log_says_what_was_looked_for():
    Path("empty").mkdir()
    ran = run("ingest", "empty", DEMO, "missing")
    assert ran.status == 2
    assert "empty: no agent log among its 0 files; looked for adk, atif" in ran.err
    assert "missing: No such file or directory" in ran.err
    assert count("sessions") == 5


def test_a_bad_line_is_reported_and_kept_and_a_torn_one_is_picked_up_later():
    lines = LOG.splitlines(keepends=True)
    whole = b"".join([*lines[:3], b'\x1b[2J{"broken\n', b'{"type": "novelty", "id": "z"}\n', *lines[3:]])
    Path("run.jsonl").write_bytes(whole[:-20])
    for _ in range(2):
        ran = run("ingest", "run.jsonl")
        assert ran.status == 0
        assert "run.jsonl:4: not a JSON object" in ran.err
        assert f"run.jsonl:{len(lines) + 2}: the last record is unfinished" in ran.err
        assert "1 record of unknown type, kept in the evidence: novelty (1)" in ran.err
    steps = count("steps")
    Path("run.jsonl").write_bytes(whole)
    assert "unfinished" not in run("ingest", "run.jsonl").err
    assert count("steps") == steps + 1
    run("export", "--format", "raw", "--out", "raw")
    assert [path.read_bytes() for path in Path("raw").rglob("*") if path.is_file()] == [whole]


@pytest.mark.parametrize(
    "pack",
    [
        lambda data: gzip.compress(data[:500]) + gzip.compress(data[500:]),
        lambda data: zstandard.compress(data[:500]) + zstandard.compress(data[500:]),
        lambda data: zipped({"../../escape.jsonl": data, "media/a.png": b"\x89PNG"}),
        lambda data: gzip.compress(tarred({"/tmp/../escape.jsonl": data})),
        lambda data: zstandard.compress(tarred({"inner.zip": zipped({"run.jsonl.gz": gzip.compress(data)})})),
    ],
    ids=["gzip", "zstd", "zip", "tar.gz", "nested"],
)
@pytest.mark.parametrize("piped", [False, True], ids=["file", "stdin"])
def test_packing_is_transparent(pack, piped, tmp_path):
    Path("packed").write_bytes(packed := pack(LOG))
    for said in ("1 new", "0 new"):
        ran = run("ingest", "-" if piped else "packed", stdin=packed)
        assert (ran.status, said in ran.out) == (0, True)
    assert count("findings where rule = 'pass-without-primary-source'") == 1
    assert list(tmp_path.parent.glob("**/escape.jsonl")) == []


@pytest.mark.parametrize("pack", [gzip.compress, zstandard.compress, lambda data: zipped({"run.jsonl": data})])
def test_a_decompression_bomb_is_refused_and_nothing_of_it_is_stored(pack, monkeypatch):
    monkeypatch.setattr(decompression, "ALWAYS_ALLOWED", 1 << 20)
    monkeypatch.setattr(Formats, "detect", None)  # Not even sniffed: a billion blank lines would take minutes.
    Path("bomb").write_bytes(pack(LOG + (b" " * 999 + b"\n") * 4000))
    ran = run("ingest", "bomb")
    assert (ran.status, "past the limit" in ran.err, count("steps")) == (2, True, 0)


def test_a_cut_archive_is_an_error():
    Path("cut.zip").write_bytes(zipped({"run.jsonl": LOG})[:-30])
    assert "cannot be unpacked" in run("ingest", "cut.zip").err


def test_tags_are_added_to_a_source_that_is_already_there():
    write_lines("run.jsonl", prompt("q"))
    run("ingest", "run.jsonl", "--tag", "arm=a")
    assert "1 updated" in run("ingest", "run.jsonl", "--tag", "day=金曜").out
    run("ingest", write_lines("run.jsonl", prompt("q"), call("a")))
    assert run("sessions", "--json").json[0]["tags"] == {"arm": "a", "day": "金曜"}


def test_input_format_overrides_detection():
    assert "did you mean `openclaw`?" in run("ingest", DEMO, "--input-format", "openclaws").err
    assert run("ingest", DEMO / "false-pass.jsonl", "--input-format", "otlp").status == 2
    assert run("ingest", DEMO / "false-pass.jsonl", "--input-format", "openclaw").status == 0


def test_discover_lists_the_folders_before_reading_them(made_up_home):
    assert "no known agent has logs here" in run("ingest", "--discover").err
    write_lines(made_up_home / f".claude/projects/demo/{RUN}.jsonl", *claude_turn(RUN, 1))
    (made_up_home / ".codex/sessions").mkdir(parents=True)
    ran = run("ingest", "--discover")
    assert ran.status == 0
    assert f"found claude-code: {made_up_home}/.claude/projects" in ran.err
    assert count("sessions") == 1


def test_discover_expands_a_tilde_in_an_agents_variable(made_up_home, monkeypatch):
    (made_up_home / "x/sessions").mkdir(parents=True)
    monkeypatch.setenv("DSH_HOME", "~/x")
    assert f"found dsh: {made_up_home}/x/sessions" in run("ingest", "--discover").err


def test_all_fixtures_ingest_in_one_command_each_under_its_format():
    sources = run("ingest", FIXTURES / "formats", "--json").json["sources"]
    read = [(Path(s["path"]).relative_to(FIXTURES / "formats").parts[0], s["format"]) for s in sources if s["format"]]
    assert len(read) > 40
    assert [pair for pair in read if pair[0] != pair[1]] == []


def test_a_store_inside_the_folder_and_a_link_loop_are_not_read():
    write_lines("logs/run.jsonl", call("a"))
    Path("logs/loop").symlink_to("..")
    for said in ("1 new, 0 updated, 0 unchanged, 0 skipped", "0 new, 0 updated, 1 unchanged, 0 skipped"):
        assert said in run("ingest", "logs", "--store", "logs/store").out


@pytest.mark.parametrize(
    "command",
    [
        ["check"],
        ["sessions"],
        ["show", "false-pass"],
        ["search", "PASS"],
        ["sql", "select * from steps"],
        ["replay", "false-pass"],
    ],
    ids=lambda command: command[0],
)
def test_our_own_reports_are_not_taken_for_logs(command):
    run("ingest", DEMO)
    Path("report.json").write_text(run(*command, "--json").out)
    assert "not a log" in run("ingest", "report.json").err
