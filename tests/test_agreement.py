"""`check`, `why` and `replay` read a session the same way."""

from pathlib import Path

import pytest
from harness import run, write_lines

pytestmark = pytest.mark.xfail(strict=True, reason="the debugger has a reading of its own")

TIMETABLE = "https://ferry.example/timetable"
ASKED = {"kind": "prompt", "input": "フェリーの運航状況をまとめて"}
MISSING = {"tool": "web_fetch", "input": {"url": TIMETABLE}, "output": "Error: HTTP 404", "outcome": "error"}


def call(tool, output="ok", **arguments):
    return {"tool": tool, "input": arguments, "output": output, "outcome": "ok"}


def read(url, text="冬ダイヤでは朝の便を減らし、夕方の便を増やして運航します。詳しくは窓口でお尋ねください。"):
    return call("web_fetch", text, url=url)


def log_of(*steps):
    return write_lines("run.jsonl", *({"tracestore": 1, "session": "ferry", **step} for step in steps))


def rules_of(log):
    return [finding["rule"] for finding in run("check", log, "--format", "json").json["findings"]]


def origins_of(log):
    return [claim["origin"] for claim in run("why", log, "--json").json]


def test_why_traces_what_a_tool_named_in_the_settings_sent():
    Path("tracestore.toml").write_text('[rules]\nside-effects = ["harbour_board"]\n')
    log = log_of(ASKED, MISSING, call("harbour_board", text=f"欠航です。出典: {TIMETABLE}"))
    assert "cites-failed-fetch" in rules_of(log)
    assert origins_of(log) == ["failed"]


def test_why_follows_a_draft_that_was_published():
    saved = call("write", path="/out/ferry.md", content=f"欠航です。出典: {TIMETABLE}")
    log = log_of(ASKED, MISSING, saved, call("publish", path="/out/ferry.md"))
    assert "cites-failed-fetch" in rules_of(log)
    assert origins_of(log) == ["failed"]


def test_bare_and_relative_links_on_a_page_were_seen():
    page = read(
        TIMETABLE, '運賃は port.example/fares/winter をご覧ください。<a href="/help/pets">ペットの同伴について</a>'
    )
    said = "出典: https://port.example/fares/winter\n出典: https://ferry.example/help/pets"
    log = log_of(ASKED, page, {"kind": "answer", "output": said})
    assert "cites-unseen-url" not in rules_of(log)
    assert origins_of(log) == ["link", "link"]


def test_nothing_crosses_a_reset():
    again = [{"kind": "reset"}, ASKED, read("https://weather.example/sea")]
    log = log_of(ASKED, read(TIMETABLE), *again, {"kind": "answer", "output": f"出典: {TIMETABLE}"})
    assert "cites-unseen-url" in rules_of(log)
    assert origins_of(log) == [None]


def test_a_review_that_rejects_an_item_is_its_verdict():
    judged = [call("verify", item="ferry", status="PASS"), call("final_review", item="ferry", status="REJECT")]
    log = log_of(ASKED, read(TIMETABLE), *judged, call("publish", item="ferry", text="朝の便が減ります。"))
    assert "acted-despite-verdict" in rules_of(log)
    assert run("replay", log, "--json").json["verdict"] == "REJECT"
