"""sessions, show, search, sql and formats."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import DEMO, TRACESTORE, run, write_lines
from logs import call, prompt


@pytest.fixture
def demo():
    run("ingest", shutil.copytree(DEMO, "logs"))


@pytest.mark.parametrize(
    "arguments",
    [
        ["sessions"],
        ["show", "false-pass"],
        ["show", "false-pass", "--at", "7"],
        ["search", "買収"],
        ["sql", "select kind, count(*) steps, max(confidence) from steps group by 1"],
        ["formats"],
        ["--help"],
    ],
    ids=" ".join,
)
def test_what_it_prints(demo, arguments, snapshot):
    ran = run(*arguments)
    assert (ran.status, ran.err) == (0, "")
    assert ran.out == snapshot


def names(*arguments):
    return sorted(row["name"] for row in run("sessions", "--json", *arguments).json)


def test_sessions_filters(demo):
    about = {"session": "mine", "kind": "session", "tags": {"trial": 1, "hard": True}}
    run("ingest", write_lines("mine.jsonl", about, prompt("q", "mine", time="2026-10-01T15:00:00Z")), "--tag", "arm=b")
    for arguments in (["--format", "native"], ["--since", "2026-10-01"], ["--where", "steps < 2"]):
        assert names(*arguments) == ["mine"]
    assert names("--tag", "arm=b", "--tag", "trial=1", "--tag", "hard=true") == ["mine"]
    assert names("--tag", "arm=a") == []
    assert len(names("--until", "2026-09-15")) == 5
    assert (
        names("--rule", "pass-without-primary-source")
        == names("--where", "not primary_source_found and verdict = 'PASS'")
        == ["false-pass"]
    )


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["sessions", "--rule", "stuck-lop"], "did you mean `stuck-loop`?"),
        (["sessions", "--format", "claude"], "did you mean `claude-code`?"),
        (["sessions", "--since", "last week"], "is not a date"),
        (["show", "nobody"], "there is no session or file `nobody`"),
        (["show", "logs"], "logs#false-pass"),
        (["show", "false-pass", "--at", "99"], "this session has 9 steps"),
        (["sql", "select verdic from steps"], "did you mean `verdict`?"),
        (["sql", "delete from step_rows"], "read-only"),
        (["sql", "attach 'other.db' as other"], "read-only"),
        (["sql", "vacuum into 'other.db'"], "read-only"),
        (["sesions"], "did you mean `sessions`?"),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, list) else "",
)
def test_a_wrong_call_says_what_to_do(demo, arguments, said):
    ran = run(*arguments)
    assert (ran.status, ran.out) == (2, "")
    assert said in ran.err
    assert not Path("other.db").exists()


def test_a_session_is_an_id_a_prefix_a_name_or_a_path(demo):
    id = run("show", "false-pass", "--json").json["id"]
    for reference in (id, id[:5], "logs/false-pass.jsonl", "logs#false-pass"):
        assert run("show", reference, "--json").json["id"] == id


def test_a_name_that_two_sessions_share_is_not_guessed():
    run("ingest", write_lines("a.jsonl", prompt("a", "news-01")), write_lines("b.jsonl", prompt("b", "news-01")))
    assert "fits more than one session" in run("show", "news-01").err


def test_the_raw_record_is_the_line_of_the_log(demo):
    line = run("show", "false-pass", "--at", 7, "--json").json["source"]["line"]
    assert (
        run("show", "false-pass", "--at", 7, "--raw").out
        == Path("logs/false-pass.jsonl").read_text().splitlines(True)[line - 1]
    )


@pytest.mark.parametrize(
    ("text", "logged"),
    [
        ("地震", "昨日の地震について"),
        ("ÉCOLE", "une école"),
        ("ＡＢＣ", "ａｂｃ商事"),
        ('say "hi"\\', 'to say "hi"\\ twice'),
        ("50%_", "up 50%_now"),
        ("地震", json.dumps({"title": "地震"})),
    ],
)
def test_search_finds_any_substring_in_any_case(text, logged):
    run("ingest", write_lines("run.jsonl", call("a", output="50 per cent"), call("b", output=logged), prompt(logged)))
    hits = run("search", text, "--json").json
    assert [(hit["step"], hit["snippet"][hit["start"] : hit["end"]].lower()) for hit in hits] == [
        (2, text.lower()),
        (3, text.lower()),
    ]


def test_search_does_not_find_what_was_revised_away():
    run("ingest", write_lines("run.jsonl", call("b"), call("a", output="old words")))
    run("ingest", write_lines("run.jsonl", call("b"), call("a", output="new words")))
    assert [hit["snippet"] for hit in run("search", "words", "--json").json] == ["new words"]


def test_control_characters_never_reach_the_terminal():
    evil = "\x1b]0;owned\x07\x9b2J\u202e"
    about = {"session": evil, "kind": "session", "tags": {evil: evil}}
    path = write_lines("run\x1b.jsonl", about, prompt(evil, evil), call("a", evil, output=evil, tool=evil), {evil: 1})
    commands = [["ingest", path, "-v"], ["sessions"], ["show", evil], ["show", evil, "--at", 2], ["search", "owned"]]
    for arguments in [*commands, ["sql", "select * from steps"]]:
        for ran in (run(*arguments), run(*arguments, "--json")):
            assert ran.status == 0
            assert not set(ran.out + ran.err) & set("\x1b\x07\x9b\u202e")


def test_a_users_tool_names_apply_to_what_is_already_stored():
    run("ingest", write_lines("run.jsonl", {"session": "s", "tool": "kangaeru", "input": {"confidence": 0.4}}))
    query = ("sql", "select kind, confidence from steps", "--json")
    assert run(*query).json == [{"kind": "tool", "confidence": None}]
    Path("tracestore.toml").write_text('[tools]\nthink = ["kangaeru"]\n')
    assert run(*query).json == [{"kind": "think", "confidence": 0.4}]


def test_a_wrong_column_is_answered_from_the_tables_of_the_query():
    assert "`verdict` is a column of `steps`" in run("sql", "select verdict from sessions", DEMO).err
    assert "`verdict`" in run("sql", "select verdit from steps", DEMO).err
    assert "verdict" not in run("sql", "select verdit from sessions", DEMO).err


def test_a_reader_that_has_gone_is_not_taken_for_findings():
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([TRACESTORE, "formats"], stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, b"")
