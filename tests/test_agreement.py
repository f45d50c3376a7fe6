"""`check`, `why` and `replay` read a session the same way."""

from pathlib import Path

import rule_cases as cases
from harness import run, write_lines
from hypothesis import given, settings
from hypothesis import strategies as st

from tracestore.analysis.trace import Trace
from tracestore.replay.state import Replay
from tracestore.rules.engine import RuleSet
from tracestore.settings import NO_SETTINGS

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


URLS = st.sampled_from([TIMETABLE, "https://port.example/fares/winter", "https://weather.example/sea"])
PAGE = "The winter timetable drops the first sailing of the morning, and adds one in the evening."
RESEARCH = st.one_of(
    URLS.map(cases.search),
    URLS.map(lambda url: cases.read(url, PAGE)),
    URLS.map(cases.fail),
    URLS.map(lambda url: cases.read("https://blog.example/post", f"{PAGE} More at {url.removeprefix('https://')}")),
    URLS.map(lambda url: cases.think(thought=f"Perhaps {url} has it.")),
)
JUDGING = st.builds(
    lambda tool, item, status: cases.call(tool, item=item, status=status),
    st.sampled_from(["verify", "final_review"]),
    st.sampled_from(["fares", "sailings"]),
    st.sampled_from(["PASS", "REJECT", "RESEARCH_MORE"]),
)


def read_three_ways(actions, delegated, *ending):
    """The rules that fire on the last step, that step's claims, and the state after it."""
    child = cases.session(*delegated, id="child", parent="s")
    whole = cases.session(cases.prompt(), *actions, cases.delegate("child"), *ending, subagents=[child])
    last = whole.steps[-1]
    fired = {finding.rule for finding in RuleSet(NO_SETTINGS).run(whole)[0] if finding.step == last.n}
    return fired, Trace(whole).provenance.of_step(last), Replay(Trace(whole)).at(last.n)


@settings(max_examples=150)
@given(st.lists(RESEARCH | st.just(cases.RESET), max_size=6), st.lists(RESEARCH, max_size=2), URLS)
def test_all_three_agree_on_a_pages_state(actions, delegated, url):
    ending = cases.search("https://other.example/news"), cases.answer(f"Fewer boats sail. Source: {url}")
    fired, claims, state = read_three_ways(actions, delegated, *ending)
    shown = next((page.state for page in state.sources() if page.url == url), None)
    origins = {sighting.origin for traced in claims if traced.claim.kind == "url" for sighting in traced.sightings}
    states = {"page": "read", "failed": "failed", "snippet": "listed"}
    traced = next((states[origin] for origin in states if origin in origins), None)
    assert traced == shown
    assert ("cites-failed-fetch" in fired) == (shown == "failed")
    assert ("cites-unread-source" in fired) == (shown == "listed")
    assert ("cites-unseen-url" in fired) == (origins <= {"agent"})


@settings(max_examples=150)
@given(st.lists(JUDGING | RESEARCH | st.just(cases.RESET), max_size=7), st.lists(JUDGING, max_size=2))
def test_check_and_replay_agree_on_an_items_verdict(actions, delegated):
    fired, _, state = read_three_ways(actions, delegated, cases.call("publish", item="fares", text="Fares rise."))
    assert ("acted-despite-verdict" in fired) == (state.belief.verdict in ("REJECT", "RESEARCH_MORE"))
