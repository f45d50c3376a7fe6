"""Loops, walls, citations and replies, as other hosts and other writers put them."""

import json

import pytest
from rule_cases import answer, call, graded, prompt, read, search

URL = "https://pier.example/notices/4"


def test_a_queued_receipt_excuses_no_loop_but_a_queued_job_may_be_asked_after():
    def calls(tool):
        return [call(tool, json.dumps({"id": f"t-{n}", "status": "queued"}), name="pier") for n in range(4)]

    assert graded("stuck-loop", prompt(), *calls("create_ticket")) == "warning"
    assert graded("stuck-loop", prompt(), *calls("post_status")) == ""


def test_a_denial_with_no_mark_of_an_error_never_ran():
    assert graded("stuck-loop", prompt(), *[call("rename", "Tool call rejected by the user.", to="b")] * 3) == ""


@pytest.mark.parametrize(
    ("page", "severity"),
    [
        ("The text you gave has only navigation links and a footer.", "warning"),
        ("渡された内容には本文が含まれていません。", "warning"),
        ("通常と異なるアクセスを検出しました。人間であることを確認してください。", "warning"),
        ("The pier reopens soon. The page gives no price.", ""),
    ],
)
def test_a_page_that_says_it_has_no_story(page, severity):
    assert graded("cites-failed-fetch", prompt(), read(URL, page), answer(f"開業は来春。\n情報元：{URL}")) == severity


def test_a_tool_of_any_name_that_turns_a_url_into_text_read_it():
    said = answer(f"It reopens in June.\nSource: {URL}")
    grabbed = call("grab", "The pier reopens in June, once its deck is relaid. " * 8, link=URL)
    assert graded("cites-unread-source", prompt(), search(URL), grabbed, said) == ""


def test_a_search_that_gave_only_its_frame_was_empty():
    empty = call("WebSearch", 'Web search results for query: "pier"\n\nLinks: []\n\n', query="pier")
    assert graded("answer-without-evidence", prompt(), empty, answer("The pier reopens on 9 June.")) == "warning"


@pytest.mark.parametrize(("lead", "severity"), [("One more look.", "warning"), ("A call looks like this:", "")])
def test_a_fenced_call_after_a_few_words(lead, severity):
    text = f'{lead}\n```json\n{{"name": "web_search", "arguments": {{"query": "pier"}}}}\n```'
    assert graded("broken-reply", prompt(), search(URL), answer(text)) == severity
