import json
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rule_cases import call, read, shell

from tracestore.classify.classifier import Classifier, bare_name, strip_wrappers
from tracestore.errors import TracestoreError
from tracestore.log.actions import Action
from tracestore.model import Hit, Page
from tracestore.settings import NO_SETTINGS, Settings

A, B = "https://city.example/notice", "https://paper.example/story"
classify = Classifier(NO_SETTINGS).classify


def wrapped(text):
    marker = 'EXTERNAL_UNTRUSTED_CONTENT id="a1">>>'
    return f"<<<{marker}\nSource: Web\n---\n{text}\n<<<END_{marker}"


@pytest.mark.parametrize(
    ("kind", "names"),
    [
        ("search", "WebSearch google_web_search tavily_search mcp__brave__brave_news_search"),
        ("fetch", "WebFetch web_extract openclaw:core:web_fetch"),
        ("think", "think_tool sequentialthinking notes__deep_think"),
        ("plan", "TodoWrite update_plan notes__plan"),
        ("verify", "mcp_my-notes_verify_claim mcp__notes__verify_0123456789ab"),
        ("review", "final_review"),
        ("delegate", "Task sessions_spawn"),
        ("tool", "ToolSearch search_flights Read wait_agent"),
    ],
)
def test_kinds_by_name(kind, names):
    assert {classify(call(name))[0] for name in names.split()} == {kind}


def test_the_adapter_and_then_the_user_have_the_last_word():
    own = Classifier(Settings({"tools": {"think": ["ponder"], "tool": ["search"]}})).classify
    assert [own(call(name))[0] for name in ("mcp__x__ponder", "search")] == ["think", "tool"]
    assert classify(replace(call("web_search", url=A), kind="fetch"))[0] == "fetch"
    assert classify(Action(kind="text", output="Hello"))[::2] == ("message", "Hello")
    with pytest.raises(TracestoreError) as raised:
        Classifier(Settings({"tools": {"thnik": ["ponder"]}}))
    assert "`think`" in raised.value.help


def test_names_and_wrappers():
    assert bare_name("mcp__my-notes__verify") == "verify"
    assert strip_wrappers("SECURITY NOTICE: beware.\n\n" + wrapped("Text")) == "Text"
    assert strip_wrappers('<untrusted_tool_result source="x">\nBeware.\n\n{}\n</untrusted_tool_result>') == "{}"


@pytest.mark.parametrize(
    "output",
    [
        json.dumps({"data": {"web": [{"url": A, "title": wrapped("Notice")}]}}),
        f'Results for "q"\n\nLinks: [{{"title": "Notice", "url": "{A}"}}]\n\nProse.',
        f"- [Notice]({A})",
        f"<untrusted_context>\nSources:\n[1] Notice ({A})\n</untrusted_context>",
    ],
)
def test_hits(output):
    assert classify(call("web_search", output, query="q"))[1].hits == (Hit(A, "Notice"),)


@pytest.mark.parametrize(
    ("action", "pages"),
    [
        (read(A, "Error handling in Rust"), [Page(A, None, True)]),
        (read(A, "Error: HTTP 404"), [Page(A, None, False, 404)]),
        (read(A, "404 Not Found"), [Page(A, None, False, 404)]),
        (read(A, "お探しのページは見つかりません"), [Page(A, None, False, None, "wall")]),
        (read(A, f"Fetched {B} (HTTP 200)\nText"), [Page(A, B, True, 200)]),
        (replace(read(A), details={"statusCode": 410.0}), [Page(A, None, False, 410)]),
        (replace(read(A), output=None, outcome="pending"), [Page(A)]),
        (call("web_fetch", prompt=f"Compare {A} and {B}."), [Page(A, None, True), Page(B, None, True)]),
        (
            call("web_extract", json.dumps({"results": [{"url": A}, {"url": B, "error": "gone"}]}), urls=[A, B]),
            [Page(A, None, True), Page(B, None, False)],
        ),
        (call("web_search", None, type="open_page", url=A), [Page(A, None, True)]),
        (call("browser", action="open", targetUrl=A), [Page(A, None, True)]),
        (shell(f"cd /x && curl -sL -H 'A: b' '{A}' 2>/dev/null | head", "Text"), [Page(A, None, True)]),
        (shell(f"curl -f {A}", "curl: (22) returned error: 404", "error"), [Page(A, None, False, 404)]),
        (shell(f"curl -s {A} | grep May", "", "error"), [Page(A)]),
        (shell(f"curl -sI {A}"), []),
        (shell(f"curl -X POST {A} -d x"), []),
        (shell(f"echo 'curl {A}'"), []),
    ],
)
def test_pages(action, pages):
    assert list(classify(action)[1].pages) == pages


@pytest.mark.parametrize(
    ("command", "thought"),
    [
        ("""/bin/bash -lc "internalcot note 'Check the date'" """, "Check the date"),
        ("npx --yes internalcot@latest --no-pace note Check the date", "Check the date"),
        ("internalcot note <<'INTERNALCOT'\nIt's the date\nINTERNALCOT", "It's the date"),
        ("internalcot note 'It's broken'", "Its broken"),
        ("internalcot skill", None),
        ("grep 'internalcot note' README.md", None),
    ],
)
def test_notes_in_a_shell(command, thought):
    kind, facts, _ = classify(shell(command, "internalcot> Its broken\n"))
    assert (kind, facts.thought) == ("think" if thought else "tool", thought)


RESULT = '{"verdict": "PASS", "primary_source_found": false}'


@pytest.mark.parametrize(
    ("action", "verdict"),
    [
        (call("verify", '{"status": "ok"}', status="REJECT"), "REJECT"),
        (call("verify", '{"status": "REJECT"}', status="PASS"), "REJECT"),
        (call("verify", "Error: bad arguments", status="PASS"), None),
        (call("verify", "", "error", status="PASS"), None),
        (call("verify", "判定: 合格\n一次情報: なし", claim="x"), "PASS"),
        (call("check_story", f"Wall time: 1 s\nOutput:\n{RESULT}"), "PASS"),
        (call("verify_claim", json.dumps([{"type": "text", "text": RESULT}])), "PASS"),
        (call("read_file", RESULT, path="log.json"), None),
    ],
)
def test_verdicts(action, verdict):
    assert classify(action)[1].verdict == verdict


def test_think_fields_item_and_receipt():
    receipt = "tsr_" + "0a" * 10
    action = call("deep_think", f"Recorded: {receipt}", item=7, assessment="Hm", uncertainty="Date", confidence=["62%"])
    _, facts, summary = classify(action)
    assert (facts.item, facts.receipt, facts.uncertainties) == ("7", receipt, ("Date",))
    assert summary == "Hm · confidence 0.62"


KEYS = st.sampled_from(["url", "query", "status", "results", "command", "item", "confidence", "content", "steps"])
JSON = st.recursive(
    st.none() | st.booleans() | st.integers(0, 999) | st.text() | st.just(A),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)


@settings(max_examples=100)
@given(st.sampled_from(["search", "fetch", "verify", "think", "plan", "bash", "other"]), JSON, st.text(), JSON)
def test_any_payload_keeps_its_kind_and_a_short_printable_summary(tool, arguments, output, details):
    kind, _, summary = classify(Action(tool=tool, input=arguments, output=output, details=details))
    assert kind == (tool if tool not in ("bash", "other") else "tool")
    assert len(summary) <= 80 and not {"\x1b", "\n"} & set(summary)
