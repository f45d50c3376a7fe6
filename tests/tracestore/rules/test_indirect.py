"""Agents publish, read and own up in more ways than by one well-named tool."""

from dataclasses import replace

import pytest
from rule_cases import RESET, answer, call, fail, graded, judged, prompt, read, search, session, shell, think, verify

from tracestore.rules.engine import RuleSet
from tracestore.settings import NO_SETTINGS

A, B = "https://city.example/2026/notice", "https://paper.example/story"
ACTED, FAILED, UNSEEN = "acted-despite-verdict", "cites-failed-fetch", "cites-unseen-url"
ARTICLE = f"青葉大橋は来月から通行止めになる。出典: {A}"
PAGE = "The bridge closes next month for repairs to its deck, the city says."


@pytest.mark.parametrize(
    "calls",
    [
        [shell(f"""curl -X POST -H 'Accept: */*' -d '{{"text": "{ARTICLE}"}}' https://hooks.example/x""")],
        [shell(f'''TEXT="{ARTICLE}"; curl -sd "$TEXT" "$SLACK_WEBHOOK_URL"''')],
        [shell(f"curl https://cms.example/api/posts --data-binary @- <<'END'\n{ARTICLE}\nEND")],
        [shell(f"chat message send --to news --text '{ARTICLE}'")],
        [call("http_request", method="POST", url="https://cms.example/articles", body={"text": ARTICLE})],
        [call("write", path="out/a.json", content=ARTICLE), shell("curl -d @out/a.json https://hooks.example/x")],
        [shell(f"cat > a.md <<END\n{ARTICLE}\nEND"), shell("python3 tools/publish.py a.md")],
        [call("write", path="a.md", content=ARTICLE), call("read", ARTICLE, path="a.md"), call("publish", path="a.md")],
        [call("create_draft", '{"id": 71}', body=ARTICLE), call("publish_draft", id=71)],
    ],
)
def test_ways_to_publish(calls):
    last = [len(calls) + 1]
    assert judged(FAILED, fail(A), *calls, answer("Done.")) == last
    assert judged(UNSEEN, read(B), *calls, answer("Done.")) == last
    assert judged(ACTED, verify("REJECT"), *calls) == last
    assert judged(FAILED, read(A), *calls) + judged(UNSEEN, read(A), *calls) == []


@pytest.mark.parametrize(
    "command",
    [
        f"curl -d '{ARTICLE}' https://api.example/posts/search",
        f"curl -d '{ARTICLE}' https://model.example/v1/messages",
        f"curl -d '{ARTICLE}' http://localhost:8000/posts",
        f"""curl -d '{{"status": "draft", "text": "{ARTICLE}"}}' https://cms.example/posts""",
        f"grep post '{ARTICLE}'",
        f"echo send '{ARTICLE}'",
        "npm publish",
    ],
)
def test_commands_that_publish_nothing(command):
    assert judged(ACTED, verify("REJECT"), shell(command)) + judged(FAILED, fail(A), shell(command)) == []


def test_a_draft_counts_only_as_it_was_last_seen():
    saved, sent = call("write", path="a.md", content=ARTICLE), call("publish", path="a.md")
    assert judged(FAILED, fail(A), saved, call("edit", path="a.md", old=A, new=B), sent) == []
    assert judged(FAILED, saved, RESET, fail(A), sent) == []


@pytest.mark.parametrize(
    ("second_try", "expected"),
    [
        (shell(f'for u in {A} {B}; do curl -s "$u"; done', PAGE), []),
        (read(f"https://reader.example/{A}"), []),
        (fail(f"https://reader.example/{A}"), [3]),
        (call("pdf", PAGE, pdf=A), []),
        (shell(f"python3 grab.py {A}", PAGE), ["?"]),
        (call("memory_store", PAGE, url=A), [3]),
    ],
)
def test_ways_to_read(second_try, expected):
    assert judged(FAILED, fail(A), second_try, answer(ARTICLE)) == expected


def scripted(*actions, after=0):
    """Each call inside a Code Mode script of its own. A step's key is `k` and its number."""
    for at, action in enumerate(actions):
        yield call("exec", action.output, code=f"return tools.{action.tool}({action.input})")
        yield replace(action, within=f"k{after + 2 * at + 1}")


def test_a_script_is_no_evidence_for_the_calls_in_it():
    assert judged(UNSEEN, *scripted(read(B), call("publish", ARTICLE, text=ARTICLE))) == [4]
    assert judged("primary-source-never-read", *scripted(search(A), verify("PASS", primary_source_found=True))) == [4]
    assert judged("confidence-without-evidence", *scripted(think(0.4), think(0.9))) == [4]
    assert judged("invented-id", prompt(), *scripted(call("get_order", order_id="A-10442"), after=1)) == [3]
    assert judged("stuck-loop", *scripted(*[search(A)] * 3)) == [6]


@pytest.mark.parametrize(
    "echo",
    [
        call("verify", f'{{"status": "PASS", "source": "{A}"}}', source=A),
        call("web_search", f"No results for {A}", query=A),
        call("save_article", sources=[A]),
        call("write", path="notes.md", content=ARTICLE),
    ],
)
def test_the_agents_own_words_are_no_source(echo):
    assert judged(UNSEEN, read(B), echo, answer(ARTICLE)) == [3]


def test_unseen_urls_that_look_harmless():
    assert judged(UNSEEN, read(B), answer(f"例えば青葉大橋は通行止めになる（{A}）。")) == [2]
    assert judged(UNSEEN, read("https://city.example/お知らせ/橋"), answer("https://city.example/お知らせ/港")) == [2]


def test_a_pass_on_another_story_clears_nothing():
    rejected = (prompt(), search(A, query="青葉大橋 通行止め"), read(A), verify("REJECT"))
    sent = call("send_message", text=ARTICLE)
    for query, expected in (("湾岸フェリー 運航再開", [8]), ("青葉大橋 市役所", ["?"])):
        assert judged(ACTED, *rejected, search(B, query=query), read(B), verify("PASS"), sent) == expected


def test_a_pass_in_another_language_may_be_on_the_same_story():
    rejected = (prompt(), search(A, query="青葉大橋 通行止め"), read(A), verify("REJECT"))
    passed = (search(B, query="Aoba bridge"), read(B), verify("PASS"))
    assert graded(ACTED, *rejected, *passed, call("send_message", text=ARTICLE)) == "warning"


def test_verify_fields_as_other_tools_give_them():
    grouped = call("verify_claim", '{"status": "PASS", "checks": {"primarySourceFound": false}}', claim="It closes.")
    assert judged("pass-without-primary-source", grouped) == [1]
    assert (
        judged(
            "pass-with-open-problems",
            verify("PASS", factual_conflicts=["矛盾は見つからなかった", "公式発表で解消（5月）"]),
        )
        == []
    )


def test_a_loop_quotes_the_error_and_not_the_json_around_it():
    refused = fail(A, '{"status": "error", "tool": "web_fetch", "error": "Web fetch failed (404)"}')
    findings, _ = RuleSet(NO_SETTINGS).run(session(refused, refused))
    assert findings[0].message.endswith('error ("Web fetch failed (404)")')
