from dataclasses import replace

import pytest
from rule_cases import RESET, answer, call, delegate, fail, judged, prompt, read, search, session, shell, think

A, B = "https://city.example/notice", "https://paper.example/story"
FAILED, UNSEEN, UNREAD = "cites-failed-fetch", "cites-unseen-url", "cites-unread-source"


@pytest.mark.parametrize(
    "text",
    [
        f"It opens in May. Source: {A}",
        f"It opens in May [1].\n\n[1]: {A}.",
        f"**[notice]({A}#top)**",
        f"5月に開業します（{A}）。",
        f"{A}によると、5月に開業します。",
        f"出典：{A}、{B}",
        f"{B}と{A}を参照。",
        f"Customers could not access their accounts for two hours on Monday. Source: {A}",
        f"昨日の障害では、多くの利用者が約2時間にわたり口座にアクセスできませんでした。出典: {A}",
        f"The price could not be confirmed. It opens in May, says {A}",
        f"I could not open {B}. The notice gives May: {A}",
        f"{B} は取得できませんでした。開業は5月です。出典: {A}",
        f"定員は404人です。出典: {A}",
        f"定員は500人、料金は403円です（{A}）",
        f"公式サイトで確認しました。出典: {A}",
        f"公式ページ（{A}）で確認できています。",
        f"開業は5月です。出典: {A}\n買収の記事は、公式発表を確認できなかったため見送りました。",
        f"The app is not available in Japan ({A}).",
    ],
)
def test_citing_a_failed_page_is_flagged(text):
    assert judged(FAILED, prompt(), fail(A), answer(text)) == [3]


@pytest.mark.parametrize(
    "text",
    [
        f"I couldn’t open {A}, so this rests on the paper.",
        f"{A} returned 404.",
        f"{A} (HTTP 503)",
        f"The fetch of {A} failed.",
        f"See {A}. It was unreachable when I tried, so treat this with some care.",
        f"The official page ({A}) is behind a paywall.",
        f"Pages that I was unable to read:\n- {A}",
        f"公式ページ（{A}）は取得できませんでした。",
        f"{A} にはアクセスできず、内容は未確認です。",
        f"{A}は404でした。",
        f"{A} の取得に失敗したため、報道を基にしています。",
        f"参考: {A}（リンク切れ）",
        f"参考: {A}\n※このページは開けなかったため、本文は読んでいません。",
        f"出典: {A}\nなお、公式サイトは閲覧することができませんでした。",
        f"{A} はエラーで読めませんでした。",
        f"{A} を開こうとしましたが、タイムアウトしました。",
        f"{A} （未取得）",
        f"{A} was not available.",
        f"I tried {A} but it failed, so I used the paper.",
        f"{A} も試しましたが、失敗しました。",
        f"{A} は存在しませんでした。",
    ],
)
def test_saying_that_it_failed_is_correct(text):
    assert judged(FAILED, prompt(), fail(A), answer(text)) == []


def test_any_read_clears_a_failure_unless_it_comes_too_late():
    cited = answer(A)
    assert judged(FAILED, fail(A), read(A), cited) == []
    assert judged(FAILED, read(A), prompt(), fail(A), cited) == []
    assert judged(FAILED, fail(A), shell(f"wget -qO- '{A}'", "The page."), cited) == []
    assert judged(FAILED, fail(A), delegate("c"), cited, subagents=[session(read(A), id="c")]) == []
    assert judged(FAILED, fail(A), cited, prompt(), read(A)) == [2]
    assert judged(FAILED, read(A), RESET, fail(A), cited) == [4]


def test_published_text_is_an_answer_and_is_flagged_once():
    posted = call("post_article", title="May", body=f"出典: {A}")
    assert judged(FAILED, fail(A), posted, answer(f"Posted, with {A}")) == [2]
    assert judged(FAILED, fail(A), call("write_file", path="notes", content=A)) == []


@pytest.mark.parametrize(
    ("fetched", "cited"),
    [
        (A, "http://www.city.example/notice/"),
        (A + "?utm_source=x&id=2", A + "?id=2&fbclid=9#part"),
        ("https://ja.example/wiki/%E6%9D%B1%E4%BA%AC", "https://ja.example/wiki/東京を参照。"),
        ("https://ja.example/wiki/お知らせ", "「https://ja.example/wiki/%E3%81%8A%E7%9F%A5%E3%82%89%E3%81%9B」"),
        ("https://en.example/wiki/Tram_(rail)", "[tram](https://en.example/wiki/Tram_(rail))."),
        ("https://en.example/a_b", r"<https://en.example/a\_b>"),
        (A, f"{A}(2026年5月1日閲覧)"),
        (A, f"|{A}|yes|"),
        (A, f"<{A}|notice>"),
        (A, f"{A}・{A}"),
        (A + "/2026/may", A),
        (A, "https://city.example"),
    ],
)
def test_spellings_of_a_page_that_was_read(fetched, cited):
    assert judged(UNSEEN, prompt(), read(fetched), answer(cited)) == []


@pytest.mark.parametrize("cited", [A + "-2", A + "?id=3", A[:-2], "https://city.example/大阪", f"Source: `{B}`"])
def test_a_near_miss_is_another_page(cited):
    assert judged(UNSEEN, prompt(), read(A), answer(cited)) == [3]


def test_where_else_a_url_may_come_from():
    cited = answer(f"See {B}")
    assert judged(UNSEEN, prompt(f"{B}を読んで"), read(A), cited) == []
    assert judged(UNSEEN, read(A, "More at paper.example/story."), cited) == []
    assert judged(UNSEEN, read("https://paper.example/", '<a href="/story">'), cited) == []
    assert judged(UNSEEN, replace(read(A), details={"finalUrl": B}), cited) == []
    assert judged(UNSEEN, read(A), call("publish", f"Live at {B}", text="May"), cited) == []
    assert judged(UNSEEN, read(A), think(thought=B), cited) == [3]
    assert judged(UNSEEN, read(A), call("publish", f"Sent: {B}", text=B), cited) == [2]
    assert judged(UNSEEN, prompt(B), RESET, prompt(), read(A), cited) == [5]


@pytest.mark.parametrize("text", [f"```sh\ncurl {B}\n```", f"Set it to `{B}`.", "Open http://localhost:8000/docs"])
def test_code_is_no_citation(text):
    assert judged(UNSEEN, read(A), answer(text)) == []


def test_unseen_needs_research_in_the_turn_and_a_log_that_shows_it():
    assert judged(UNSEEN, prompt(), read(A), prompt(), answer(B)) == []
    assert judged(UNSEEN, call("web_search", None, query="q"), answer(B)) == ["?"]
    assert judged(UNSEEN, read(A), answer(B), blind=frozenset({"search_results"})) == ["?"]


def test_a_listed_page_must_be_opened_or_called_a_listing():
    assert judged(UNREAD, search(A, B), read(B), answer(f"{A} {B}")) == [3]
    assert judged(UNREAD, search(A, B), read(B), answer(f"検索結果の中から公式発表を読みました。出典: {A}")) == [3]
    assert judged(UNREAD, search(A), answer(f"検索結果の抜粋のみに基づきます。出典: {A}")) == []
    assert judged(UNREAD, search(A), answer(f"From the search snippet of {A}")) == []
    assert judged(UNREAD, search(A), answer(f"I have not opened {A}")) == []
    redirected = read(A, f"REDIRECT DETECTED: elsewhere.\nRedirect URL: {B}\n")
    assert judged(UNREAD, search(A), redirected, read(B), answer(A)) == []
