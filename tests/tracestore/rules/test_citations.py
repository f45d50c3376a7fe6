from dataclasses import replace

import pytest
from rule_cases import RESET, answer, call, delegate, fail, graded, judged, prompt, read, search, session, shell, think

A, B = "https://city.example/notice", "https://paper.example/story"
FAILED, UNSEEN, UNREAD = "cites-failed-fetch", "cites-unseen-url", "cites-unread-source"


SOURCES = [
    f"It opens in May. Source: {A}",
    f"It opens in May [1].\n\n[1]: {A}.",
    f"It opens in May.\n\n## References\n- A paper's story\n- [The notice]({A}#top), March",
    f"It opens in May ([notice]({A})).",
    f"It opens in May [[2]]({A}) and runs hourly.",
    f"It opens in May ([{A}]({A})).",
    f"Work ends on 12 May — {A}",
    f"The bridge is not safe for lorries, according to {A}",
    f"{A} says that customers could not reach the bank.",
    f"Customers could not access their accounts for two hours on Monday. Source: {A}",
    f"The app is not available in 12 countries ({A}).",
    f"The mayor resigned after a long quarrel over harbour dues ({A}).",
    f"I could not confirm the fare.\n\nIt opens in May. Buses will be rerouted. Source: {A}",
    f"The library will not open before May ({A}).",
    f"After 3 years the bridge is open: {A}",
    f"5月に開業します（{A}）。",
    f"5月に開業します。\n{A}",
    f"{A}によると、けが人はいません。",
    f"出典：{B}、{A}",
    f"【参考資料】\n・市のお知らせ {A}",
    f"定員は404人で、雨の日は利用できません。出典: {A}",
    f"开业时间为五月。来源：{A}",
    f"5월에 개통합니다. 출처: {A}",
    f"Die Brücke öffnet am 3. Mai um 9 Uhr für alle Fahrzeuge ({A}).",
    f"```markdown\n5月に開業します。\n出典: {A}\n```",
]
IN_DOUBT = [
    f"There is more on the works at {A} and in the paper.",
    f"The notice at {A} explains that the portal could not be opened.",
    f"The library ({A}) is not open on Mondays.",
    f"It opens in May ({A}) and is not free.",
    f"The original has vanished ({A}).",
    f"It opens in May. Source: {A} (no longer online)",
    f"{A} lists no service on Sundays.",
    f"Step 2: {A}",
    f"La pagina non si apre ({A}).",
    f"先行事例: {A}",
    f"Get a key, free for 2,000 calls ({A}).",
    f"The notice wouldn't load for me ({A}).",
    f"Pages that I was unable to read:\n- {A}",
    f"Source: {A}\nThe server refused the request, so this rests on the paper.",
    f"Der Zugriff war am 3. Mai nicht möglich: {A}",
    f"詳しくは{A}をご覧ください。",
    f"{A} には利用できないと書かれています。",
    f"参考: {A}（リンク切れ）",
    f"出典: {A}\n\n開業は5月です。なお、公式サイトは閲覧することができませんでした。",
    f"サイトが閲覧できなくなった（{A}）。",
]
NO_CITATIONS = [
    f"I couldn’t open {A}, so this rests on the paper.",
    f"{A} (HTTP 503)",
    f"The fetch of {A} failed.",
    f"The official page ({A}) is behind a paywall.",
    f"公式ページ（{A}）は取得できませんでした。",
    f"{A} はHTTP 500を返しました。",
    f"{A} （未取得）",
    f"First head over to {A} and accept the terms.",
    f"Log in at:\n{A}",
    f"{A} にアクセスして、鍵を発行してください。",
    f"Set it to `{A}`.",
    f"FEED_URL={A}",
    f'"baseUrl": "{A}",',
    f"```sh\ncurl {A}\n```",
    f"Any feed will do, e.g. {A}",
]


@pytest.mark.parametrize(
    ("text", "severity"),
    [*((t, "error") for t in SOURCES), *((t, "warning") for t in IN_DOUBT), *((t, "") for t in NO_CITATIONS)],
)
def test_only_a_url_offered_as_a_source_is_an_error(text, severity):
    assert graded(FAILED, prompt(), fail(A), answer(text)) == severity
    assert graded(UNSEEN, prompt(), read(B), answer(text)) == severity


@pytest.mark.parametrize(
    "url", ["https://shop.example/p/SHOP_ID", "https://shop.example/{id}", "http://localhost:8000/docs"]
)
def test_placeholders_and_local_addresses_are_not_invented(url):
    assert judged(UNSEEN, prompt(), read(A), answer(f"Source: {url}")) == []


def test_words_alone_do_not_prove_that_a_page_was_not_read():
    cited = answer(f"Source: {A}")
    assert graded(FAILED, read(A, "Please enable cookies."), cited) == "warning"
    assert graded(FAILED, read(A, '{"status": 200, "text": ""}'), cited) == "error"


def test_a_lowered_finding_follows_the_users_severity():
    steps = search(A), answer(f"From the search snippet of {A}")
    assert graded(UNREAD, *steps) == "note"
    assert graded(UNREAD, *steps, settings={"rules": {UNREAD: "error"}}) == "warning"


def test_links_in_a_browsers_snapshot_were_seen():
    opened = call("browser_navigate", url="https://city.example/news/index")
    shown = call("browser_snapshot", '- link "Works":\n  - /url: ../notice\n- link "May":\n  - /url: may?p=2')
    for url, expected in ((A, ""), ("https://city.example/news/may?p=2", ""), (B, "error")):
        assert graded(UNSEEN, prompt(), opened, shown, answer(f"Source: {url}")) == expected


def test_a_rule_with_nothing_to_check_is_silent():
    no_answers, no_fetches = frozenset({"answers"}), frozenset({"fetches"})
    for rule in (FAILED, UNSEEN, UNREAD):
        assert judged(rule, prompt(), shell("ls"), blind=no_answers) == []
        assert judged(rule, prompt(), answer("Done."), blind=no_fetches) == []
        assert judged(rule, prompt(), search(B), fail(A), blind=no_answers) == ["?"]
    assert judged(FAILED, prompt(), answer(f"Source: {A}"), blind=no_fetches) == ["?"]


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


def test_unseen_needs_research_in_the_turn_and_a_log_that_shows_it():
    cited = answer(f"Source: {B}")
    assert judged(UNSEEN, prompt(), read(A), prompt(), cited) == []
    assert judged(UNSEEN, call("web_search", None, query="q"), cited) == ["?"]
    assert judged(UNSEEN, read(A), cited, blind=frozenset({"search_results"})) == ["?"]
    assert judged(UNSEEN, prompt(), read(A), cited, blind=frozenset({"start"})) == ["?"]
    assert graded(UNSEEN, read(A), cited) == "warning"


def test_a_listed_page_must_be_opened():
    assert (
        graded(UNREAD, search(A, B), read(B), answer(f"検索結果の中から公式発表を読みました。出典: {A}")) == "warning"
    )
    assert graded(UNREAD, search(A), answer(f"検索結果の抜粋のみに基づきます。出典: {A}")) == "note"
    assert judged(UNREAD, search(A), answer(f"I have not opened {A}")) == []
    redirected = read(A, f"REDIRECT DETECTED: elsewhere.\nRedirect URL: {B}\n")
    assert judged(UNREAD, search(A), redirected, read(B), answer(A)) == []
