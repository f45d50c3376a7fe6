import gzip
import os
import shlex
import subprocess
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import pytest
from gate_logs import FALSE_PASS, FETCH, PROMPT, faulty_log, log, settings, sound_log
from harness import DEMO, run

from tracestore import __version__
from tracestore.cli.reports.debugger import Debugger
from tracestore.gate.places import real_file

FORMATS = ("full", "concise", "json", "sarif", "junit", "github")
# A rule of the test's own, so that rewording a built-in one changes no snapshot here.
OWN_RULE = """
[check]
select = ["no-fetch"]
[[custom-rules]]
id = "no-fetch"
severity = "error"
when = "kind = 'fetch'"
message = "100% of [{url}](x) was read"
help = "Search instead."
"""


@pytest.mark.parametrize("format", [name for name in FORMATS if name != "json"])
def test_formats(format, snapshot):
    settings(OWN_RULE)
    sound_log("logs/路面 電車,1.jsonl", session="0d9c1f0e-5a34-4d7b-8c21-6f3e9b7a4c10")
    log("logs/quiet.jsonl", PROMPT)
    ran = run("check", "logs", "missing", "--format", format)
    assert ran.status == 2
    assert ran.out.replace(f'"{__version__}"', '"VERSION"') == snapshot


def test_a_full_finding_shows_its_proof():
    lines = run("check", faulty_log()).out.splitlines()
    assert lines[1:6] == [
        " --> faulty.jsonl:3 (session tram, step 3)",
        "  |",
        "2 | fetch   https://city.example/tram",
        "3 | verify  PASS · no primary source",
        "  | ^^^^^^ stage at fault: verify",
    ]


def test_long_evidence_is_cut_around_the_fault():
    Path("mine.py").write_text(
        "from tracestore.rules import Fault, rule\n"
        "mine = rule('mine')(lambda trace: [Fault(trace.steps[9], 'all of them', range(1, 21))])"
    )
    out = run("check", log("a.jsonl", *[PROMPT] * 20), "--rules", "mine.py", "--select", "mine").out
    assert [int(line[:2]) for line in out.splitlines() if "| prompt" in line] == [1, 8, 9, 10, 11, 12]
    assert "and 14 more" in out


def pasted(ran):
    """What `show` opens for each suggested command, once a shell has read it. `tui` takes the same arguments."""
    commands = [line.partition("= open: ")[2] for line in ran.out.splitlines() if "= open: " in line]
    assert commands
    for command in commands:
        printed = subprocess.run(["bash", "-c", f"printf '%s\\0' {command}"], capture_output=True, check=True).stdout
        program, subcommand, *arguments = printed.decode().split("\0")[:-1]
        assert (program, subcommand) == ("tracestore", "tui")
        yield run("show", "--json", *arguments).json


@pytest.mark.parametrize("name", ["it's $HOME #1", "-v", "ニュース", "a\x1b[2Jb\nc", "logs"])
def test_the_suggested_command_opens_the_step(name):
    faulty_log("logs/a#b c.jsonl", session=name)
    run("ingest", "logs", "--store", "my store")
    for arguments in (["logs"], ["--store", "my store"]):
        (step,) = pasted(run("check", *arguments))
        assert (step["kind"], len(step["findings"])) == ("verify", 1)


def test_the_suggested_command_tells_apart_sessions_of_one_name():
    ran = run("check", faulty_log("a/run.jsonl"), faulty_log("b/run.jsonl"))
    assert [Path(step["source"]["path"]).parent.name for step in pasted(ran)] == ["a", "b"]


def test_the_suggested_command_reads_all_of_a_sessions_files():
    ran = run("check", *DEMO.glob("*.json*"), "--select", "pass-without-primary-source")
    assert [step["kind"] for step in pasted(ran)] == ["verify"]


def test_no_command_is_suggested_for_a_pipe():
    ran = run("check", "-", stdin=faulty_log().read_bytes())
    assert ran.status == 1 and "tracestore tui" not in ran.out


def test_a_stores_password_is_left_out_of_the_command(store):
    run("ingest", faulty_log())
    debugger = Debugger(store, options={"--store": "postgresql://ann:hunter22@db.example:5432/runs"})
    assert shlex.split(debugger.command(store.read.findings()[0]))[-1] == "postgresql://ann@db.example:5432/runs"


def test_annotations_name_the_real_file():
    with zipfile.ZipFile("logs.zip", "w") as archive:
        archive.write(faulty_log())
    (result,) = run("check", "logs.zip", "--format", "sarif").json["runs"][0]["results"]
    assert result["locations"] == [{"physicalLocation": {"artifactLocation": {"uri": "logs.zip"}}}]
    assert "at faulty.jsonl:3" in result["message"]["text"]
    assert ",file=logs.zip::" in run("check", "logs.zip", "--format", "github").out
    assert [step["n"] for step in pasted(run("check", "logs.zip"))] == [3]


@pytest.mark.parametrize(("path", "uri"), [("-", "stdin"), ("packed", "packed")])
def test_a_finding_on_no_line_of_a_file_still_has_a_place_and_an_identity(path, uri):
    text = Path(faulty_log()).read_bytes()
    Path("packed").write_bytes(gzip.compress(text))
    (result,) = run("check", path, "--format", "sarif", stdin=text).json["runs"][0]["results"]
    assert result["locations"] == [{"physicalLocation": {"artifactLocation": {"uri": uri}}}]
    assert "step 3, line 3)" in result["message"]["text"]
    assert result["partialFingerprints"]["primaryLocationLineHash"] == result["partialFingerprints"]["tracestore/v1"]


def test_real_file():
    for name in ("a#b.jsonl", "c#d"):
        Path(name).touch()
    paths = ["a#b.jsonl", "c#d#session#1", "gone.db#s", "gone.zip!/a#b", "gone#1.jsonl"]
    assert list(map(real_file, paths)) == ["a#b.jsonl", "c#d", "gone.db", "gone.zip", "gone#1.jsonl"]


def test_annotations_are_relative_to_the_checkout(monkeypatch):
    faulty_log("agent/a.jsonl")
    monkeypatch.setenv("GITHUB_WORKSPACE", os.getcwd())
    monkeypatch.chdir("agent")
    assert ",file=agent/a.jsonl,line=3::" in run("check", ".", "--format", "github").out


@pytest.mark.parametrize("format", FORMATS)
def test_secrets_stay_masked_even_where_a_summary_cuts_them(format):
    key = "sk-ant-" + "Zq7Lw2Xv9Kp4Rt6Ym1Bn8Cd3"
    cut = "https://city.example/" + "p" * 36 + "?k=" + key
    call = {"tool": "configure", "input": {"token": "Zq7Lw2Xv", "other": key}}
    log("a.jsonl", PROMPT | {"text": "x " * 30 + key}, call, FETCH | {"url": cut}, FALSE_PASS)
    settings('[[custom-rules]]\nid = "each"\nwhen = "1"\nmessage = "saw {url}"')
    out = run("check", "a.jsonl", "--format", format).out
    assert "secret-in-trace" in out and "Zq7" not in out


@pytest.mark.parametrize("format", FORMATS)
def test_log_text_stays_text(format):
    nasty = "a\x1b[31m\n::error::x\r<b>&\uffff\x00"
    out = run(
        "check", log("a.jsonl", PROMPT, FETCH, FALSE_PASS | {"item": nasty}, session=nasty), "--format", format
    ).out
    assert "pass-without-primary-source" in out
    assert not {"\x1b", "\r", "\x00"} & set(out) and "\n::error::x" not in out
    if format == "junit":
        assert ElementTree.fromstring(out).get("failures") == "1"
