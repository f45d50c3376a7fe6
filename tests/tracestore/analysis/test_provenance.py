import json

import pytest
from scripted import WITH_SUBAGENT, fetch, say, search, session_of

from tracestore.analysis.trace import Trace

PAGE = "https://news.example/a"


def origins(*steps):
    session = session_of(*steps)
    traced = Trace(session).provenance.of_step(session.steps[-1])
    return {one.claim.text: [(sighting.origin, sighting.step) for sighting in one.sightings] for one in traced}


@pytest.mark.parametrize(
    ("text", "claims"),
    [
        ("1. Petrel-2 and the H100 [2] cost $1,200.50 on 3 May 2026.", ["$1,200.50", "3 May 2026"]),
        ('She said "we are not selling" and `code 42`.', ["we are not selling"]),
        ("同社は「事実ではない」とし、約３００億円と2026年9月12日に発表（https://a.example/7）。",
         ["事実ではない", "３００億円", "2026年9月12日", "https://a.example/7"]),
        ("You may 2 times see v1.2 of 3.10.4 at 09:30, up 8%, or 8%.", ["2", "v1.2", "3.10.4", "09:30", "8%"]),
        ('{"headline": "Fares go up"}', ["Fares go up"]),
    ],
)  # fmt: skip
def test_what_counts_as_a_claim(text, claims):
    assert list(origins(say("answer", text))) == claims


@pytest.mark.parametrize(
    ("claim", "source", "agrees"),
    [
        ("300億円", "30 billion yen", True),
        ("三百億円", "３００億円", True),
        ("1億2000万円", "120,000,000", True),
        ("$2B", "2 billion dollars", True),
        ("300億円", "300万円", False),
        ("8%", "8 percent", True),
        ("8%", "8 ferries", False),
        ("20", "2026", False),
        ("1.50", "1.5", True),
        ("2026年9月12日", "September 12, 2026", True),
        ("令和8年9月12日", "2026-09-12T04:00:00Z", True),
        ("12 September 2026", "on Sept. 12", True),
        ("12 September 2026", "12 September 2025", False),
        ("4:00", "2026-09-12T04:00:00Z", True),
        ("12 September", "13 September", False),
        ("September 2026", "2026/9/12", True),
        ("2027", "1 January 2027", True),
        ("4821", "https://news.example/4821", False),
        ("https://www.shop.example/a/?utm_source=x", "http://shop.example/a", True),
    ],
)
def test_claims_agree_by_meaning(claim, source, agrees):
    session = session_of(fetch(PAGE, source), say("answer", claim))
    (traced,) = Trace(session).provenance.of_step(session.steps[-1])
    assert (traced.source is not None and not traced.is_fault) == agrees


def test_each_origin_is_told_apart():
    assert origins(
        say("prompt", "Is it 11?"),
        search("tram", (PAGE, "About 22 or 33.")),
        fetch(PAGE, "It is 33. See https://other.example/b. The mayor:\n  We are VERY glad."),
        {"tool": "calculator", "input": {"sum": "55 - 11"}, "output": "55 - 11 = 44"},
        say("answer", f"11, 22, 33, 44, 55, 66, “we are very glad”, “never said”, https://other.example/b {PAGE}"),
    ) == {
        "11": [("user", 1)],
        "22": [("snippet", 2)],
        "33": [("snippet", 2), ("page", 3)],
        "44": [("tool", 4)],
        "55": [("agent", 4)],
        "66": [],
        "we are very glad": [("page", 3)],
        "never said": [],
        "https://other.example/b": [("link", 3)],
        PAGE: [("snippet", 2), ("page", 3)],
    }


def test_an_echoed_query_and_a_tools_own_figures_are_no_source():
    page = json.dumps({"status": 200, "fetchedAt": "2026-05-03T01:00:00Z", "text": "開業は4月です。"})
    steps = (
        search("tram 77 cars", (PAGE, "A tram.")),
        {"kind": "fetch", "url": PAGE, "output": page},
        say("answer", "77, 200, 1, 3 May 2026, 4月"),
    )
    assert origins(*steps) == {"77": [("agent", 1)], "200": [], "1": [], "3 May 2026": [], "4月": [("page", 2)]}


def test_a_failed_fetch_bears_nothing_out():
    session = session_of(say("prompt", f"See {PAGE}"), fetch(PAGE, "Not found: 45", 404), say("answer", f"45 {PAGE}"))
    number, url = Trace(session).provenance.of_step(session.steps[-1])
    assert (number.sightings, url.support, url.sightings[-1].origin) == ((), "none", "failed")


def test_what_was_read_later_is_no_source():
    session = session_of(say("answer", "It is 33."), say("prompt", "Sure?"), fetch(PAGE, "33"), say("answer", "33"))
    provenance = Trace(session).provenance
    later, earlier = (provenance.of_step(session.steps[at])[0] for at in (3, 0))
    assert (later.support, earlier.sightings) == ("good", ())


def test_a_claim_is_followed_into_the_subagent():
    session = session_of(*WITH_SUBAGENT)
    page, report = Trace(session).provenance.of_step(session.steps[-1])[0].sightings
    assert (page.origin, page.step, page.subagent_step, report.origin) == ("page", 2, 2, "subagent")


def test_a_claim_deep_in_a_long_page_is_found():
    page = "Nothing to see here. " * 3000 + "It carries 4,400 people."
    assert origins(fetch(PAGE, page), say("answer", "4400")) == {"4400": [("page", 1)]}


def test_a_lone_digit_is_weak_evidence():
    session = session_of(fetch(PAGE, "Platform 3 has 14 trains."), say("answer", "3 or 14"))
    assert [traced.support for traced in Trace(session).provenance.of_step(session.steps[-1])] == ["weak", "good"]
