from dataclasses import replace

import pytest
from harness import write_lines
from rule_cases import answer, call, fail, graded, prompt, read, search, shell

import tracestore
from tracestore.rules.engine import RuleSet
from tracestore.settings import NO_SETTINGS

BROKEN, UNFOUNDED = "broken-reply", "answer-without-evidence"
A = "https://zoo.example/news/panda"


@pytest.mark.parametrize(
    "text",
    [
        '調べます。<tool_call>{"name": "web_search", "arguments": {"query": "パンダ"}}</tool_call>',
        '<minimax:tool_call>\n<invoke name="web_fetch">',
        "<|tool_calls_section_begin|><|tool_call_begin|>functions.web_search:0",
        "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>web_search<｜tool▁sep｜>{}",
        '[TOOL_CALLS]web_search[ARGS]{"query": "panda"}',
        'One moment.\n{"name": "lookup", "parameters": {"q": "panda"}}',
        '```json\n{"tool": "lookup", "args": {"q": "panda"}}\n```',
        '```tool_code\nprint(lookup("panda"))\n```',
        'web_search(query="panda")',
        "<think>The zoo's own site would have it.</think>\n",
        " \n",
    ],
)
def test_what_is_no_reply(text):
    assert graded(BROKEN, prompt(), answer(text)) == "warning"


@pytest.mark.parametrize(
    "text",
    [
        "NO_REPLY",
        "The template wraps each call in <tool_call> tags.",
        'A call looks like this:\n```xml\n<tool_call>{"name": "f"}</tool_call>\n```',
        'Send this:\n```json\n{"name": "lookup", "arguments": {}}\n```',
        '{"name": "Tan Tan", "age": 4}',
        "<think>Easy.</think>On 2 May.",
    ],
)
def test_what_is_a_reply(text):
    assert graded(BROKEN, prompt(), answer(text)) == ""


def test_a_turn_may_end_in_silence_once_it_has_sent_its_reply():
    assert graded(BROKEN, prompt(), call("send_message", text="On 2 May."), answer("")) == ""
    assert graded(BROKEN, prompt(), search(A)) == ""


def claude(*lines):
    for n, (role, content, more) in enumerate(lines):
        message = {"role": role, "content": content, "id": "msg_1", **more}
        yield {
            "type": role,
            "uuid": f"u{n}",
            "parentUuid": f"u{n - 1}" if n else None,
            "sessionId": "s",
            "message": message,
        }


def openclaw(content, reason):
    messages = [{"role": "user", "content": "When?"}, {"role": "assistant", "content": content, "stopReason": reason}]
    header = {"type": "session", "version": 3, "id": "s", "timestamp": "2026-03-02T09:00:00Z", "cwd": "w"}
    return [header, *({"type": "message", "id": f"e{n}", "message": m} for n, m in enumerate(messages))]


def dsh(content, reason):
    events = [
        ("user/message", {"content": [TEXT], "source": {"kind": "user"}}),
        ("assistant/message", {"message": {"content": content}}),
        ("turn/end", {"reason": {"kind": reason}}),
    ]
    header = {"type": "session", "version": 0, "id": "s", "createdAt": 1, "delegationDepth": 0}
    return [header, *({"type": kind, "seq": n, "data": data} for n, (kind, data) in enumerate(events))]


def codex(*items):
    asked = {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "When?"}]}
    lines = [("session_meta", {"id": "s"}), *(("response_item", item) for item in (asked, *items))]
    lines.append(("event_msg", {"type": "task_complete"}))
    return [{"timestamp": "2026-03-02T09:00:00Z", "type": kind, "payload": payload} for kind, payload in lines]


ASKED = ("user", "When?", {})
TEXT, THOUGHT = {"type": "text", "text": "On 2"}, {"type": "thinking", "thinking": "Hm."}
ENDED = {"stop_reason": "end_turn"}
USER = {"role": "user", "content": "When?"}


@pytest.mark.parametrize(
    ("lines", "ending"),
    [
        ([*claude(ASKED, ("assistant", [TEXT], {"stop_reason": "max_tokens"}))], "token limit"),
        ([*claude(ASKED, ("assistant", [THOUGHT], ENDED))], "thinking"),
        ([*claude(ASKED, ("assistant", [THOUGHT], ENDED), ("assistant", [TEXT], ENDED))], None),
        ([*claude(ASKED, ("assistant", [THOUGHT], {}))], None),
        (openclaw([THOUGHT], "stop"), "thinking"),
        (openclaw([THOUGHT], "aborted"), None),
        (dsh([TEXT], "max-tokens"), "token limit"),
        (dsh([], "completed"), "empty"),
        (dsh([TEXT], "completed"), None),
        (codex(), "empty"),
        (
            codex({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "On 2 May."}]}),
            None,
        ),
        ([USER, {"role": "assistant", "content": None}], "empty"),
        (
            [USER, {"choices": [{"message": {"role": "assistant", "content": "On"}, "finish_reason": "length"}]}],
            "limit",
        ),
    ],
)
def test_endings_as_each_log_has_them(lines, ending):
    (session,) = tracestore.load(write_lines("run.jsonl", *lines))
    messages = [finding.message for finding in RuleSet(NO_SETTINGS).run(session)[0]]
    assert [ending in message for message in messages] == [True] if ending else not messages
    assert ending or "error" not in {step.kind for step in session.steps}


@pytest.mark.parametrize(
    ("text", "severity"),
    [
        ("The panda arrives on 14 May, and it will not be on show until July.", "warning"),
        ("園によると、パンダは来月から公開されます。", "warning"),
        ("大熊猫将于5月14日抵达。", "warning"),
        ("The keepers have chosen a female panda from Chengdu.", "note"),
        ("公式サイトによると、5月14日に公開され、予約は必要ない。", "warning"),
        ("My searches found nothing. It should be 14 May.", "note"),
        ("本日（12月25日）は該当するニュースがありませんでした。", ""),
        ("I found nothing on a panda in 2026: the site returned 404.", ""),
        ("2026年のパンダについて検索しましたが、見つかりませんでした。", ""),
        ("1. Open the zoo's app\n2. Choose the animal list, then tell me its contents.", ""),
    ],
)
def test_facts_after_research_that_gave_nothing(text, severity):
    assert graded(UNFOUNDED, prompt("Any panda in 2026?"), search(), fail(A), answer(text)) == severity


def test_anything_that_was_found_is_evidence():
    told = answer("It arrives on 14 May.")
    assert graded(UNFOUNDED, prompt(), search(A), told) == ""
    assert graded(UNFOUNDED, prompt(), search(), shell("cat notes", "A panda."), told) == ""
    assert graded(UNFOUNDED, prompt(), call("web_search", "The zoo expects it in mid-May.", query="q"), told) == ""
    assert graded(UNFOUNDED, prompt(), read(A, "Due on 14 May."), prompt(), search(), told) == ""
    assert graded(UNFOUNDED, prompt(), read(A, "Due in spring."), prompt(), search(), told) == "warning"
    assert graded(UNFOUNDED, prompt(), call("web_search", "No results found.", query="q"), told) == "warning"


@pytest.mark.parametrize(
    ("text", "severity"),
    [
        ("I've checked the zoo's website: it arrives on 14 May.", "warning"),
        ("I looked it up, and it arrives on 14 May.", "warning"),
        ("ネットで調べたところ、5月14日に来園します。", "warning"),
        ("It arrives on 14 May, as far as I know.", ""),
        ("I can search the web if you like.", ""),
        ("I searched the codebase and found 3 callers.", ""),
    ],
)
def test_a_search_that_is_only_claimed(text, severity):
    assert graded(UNFOUNDED, prompt(), answer(text)) == severity
    assert graded(UNFOUNDED, prompt(), replace(answer(text), details={"speaker": "Surfer"})) == ""
    assert graded(UNFOUNDED, prompt(), answer(text), blind=frozenset({"searches"})) == ""
