"""Which calls search or fetch, and which responses hold a page."""

import json
from dataclasses import replace

import pytest
from rule_cases import call, read, shell

from tracestore.classify.classifier import Classifier
from tracestore.settings import NO_SETTINGS

A, B = "https://museum.example/news/wing", "https://paper.example/story"
classify = Classifier(NO_SETTINGS).classify
TEXT = "The east wing reopens on 9 June."


def page_of(action):
    (page,) = classify(action)[1].pages
    return page


@pytest.mark.parametrize(
    ("lack", "text"),
    [
        ("empty", json.dumps({"status": 200, "title": "City Museum", "text": " City Museum\n"})),
        ("empty", json.dumps({"content": ""})),
        ("empty", f"Fetched {A} (HTTP 200)\n\n"),
        ("empty", f"Fetched {A} (HTTP 200)\n\n# 市立美術館"),
        ("empty", f"Title: Museum\n\nURL Source: {A}\n\nMarkdown Content:\nLoading..."),
        ("empty", '<!DOCTYPE html><html><title>Museum</title><div id="app"></div><script>go("x")</script></html>'),
        ("wall", "<html><body><h1>Museum</h1><p>You need to enable JavaScript to run this app.</p></body></html>"),
        (
            "wall",
            "museum.example\nPerforming security verification\nThis site uses a security service.\nRay ID: 8f2",
        ),
        ("wall", "Our systems have detected unusual traffic from your network. Please try again later."),
        ("wall", "美術館だより｜あなたがロボットではないことを確認しています。しばらくお待ちください。"),
        ("wall", "# 東館が再開へ\nこの記事は有料会員限定です。登録すると続きをお読みいただけます。月額980円"),
        ("wall", "# East wing\nThis article is for subscribers. Plans start at $4 a month. Cancel at any time."),
        ("wall", "Log in to see this post\nEmail\nPassword\nForgot password?"),
        ("wall", "当前环境异常，完成验证后即可继续访问。"),
        ("wall", "Unfortunately I couldn't retrieve the page, so there is nothing to sum up."),
        ("wall", "The requested URL could not be fetched. It may be private."),
        ("wall", "申し訳ありませんが、指定されたページにアクセスできませんでした。"),
        ("wall", "Become a subscriber to read this story."),
        ("wall", "この先は有料記事です。残り1200文字"),
        (None, "Security checks at the door take 20 minutes."),
        (None, "The café is closed. Log in to see your bookings."),
        (None, "会員向けの説明会を来週開きます。"),
        (None, "Closed on Mondays"),
        (None, "休館日は月曜です。"),
        (None, f"# East wing\n{TEXT}\nSubscribe to continue reading."),
        (None, "Please enable JavaScript.\nThe east wing is closed for repairs to its roof."),
        (None, "From 9 June, visitors must log in to view the collection."),
        (None, "6月9日から、会員限定の夜間開館を始めます。"),
        (None, "I could not find a price on the page. It says that the wing reopens."),
        (None, f"<html><title>Museum</title><body><p>{TEXT}</p></body></html>"),
        (None, '<html><script type="application/ld+json">{"headline": "Wing reopens"}</script></html>'),
        (None, "<html><head><title>Museum</title>"),
    ],
)
def test_a_page_is_read_only_if_it_has_content(lack, text):
    assert page_of(read(A, text))[2::2] == (lack is None, lack)


def test_a_redirect_to_a_login_is_no_page():
    def led_to(final):
        return page_of(replace(read(A, TEXT), details={"finalUrl": final})).lack

    assert led_to("https://museum.example/users/sign_in?next=/news") == "login"
    assert led_to("https://museum.example/news/login-outage") is None


@pytest.mark.parametrize(
    ("action", "was_read"),
    [
        (shell(f"curl -sL {A}", ""), False),
        (shell(f"curl -sL {A} -o wing.html", ""), True),
        (shell(f"curl -sL {A} > wing.html", ""), True),
        (shell(f"wget -q {A}", ""), True),
        (call("pwsh", TEXT, command=f"(Invoke-WebRequest -Uri '{A}' -UseBasicParsing).Content"), True),
        (call("pwsh", "", command=f"$page = iwr {A}"), True),
        (call("PowerShell", "irm : The remote server returned an error: (403) Forbidden.", command=f"irm {A}"), False),
        (shell(f'''powershell -NoProfile -Command "curl.exe -f '{A}'"''', "curl: (6) Could not resolve host"), False),
        (call("pdf", TEXT, pdf=A, prompt="When?"), True),
        (call("Read", "File does not exist.", "error", file_path=A), False),
        (call("crawling_exa", TEXT, url=A), True),
        (call("mcp__zai__webReader", TEXT, url=A), True),
        (call("http_request", json.dumps({"status_code": 410, "body": "Gone"}), method="get", url=A), False),
    ],
)
def test_other_ways_to_fetch(action, was_read):
    assert page_of(action).read is was_read


HITS = json.dumps({"results": [{"title": "East wing", "url": A, "content": TEXT}]})


@pytest.mark.parametrize(
    "action",
    [
        *(call(name, HITS, query="wing") for name in ("x_search", "kimi_search", "baidu_search", "search_engine")),
        call("ask_oracle", HITS, q="wing"),
        call("acme_search", f"1. East wing {A}\n2. A review {B}", keyword="wing"),
        call("http_request", HITS, method="POST", url="https://finder.example/v1", body={"query": "wing"}),
        shell("""curl -s https://finder.example/v1 -d '{"query": "wing"}' | jq .""", HITS),
        shell("curl -s 'https://finder.example/?q=wing&format=json'", HITS),
        shell("cd skills && node web/search.mjs 'east wing'", f"- East wing\n  {A}"),
    ],
)
def test_other_ways_to_search(action):
    kind, facts, _ = classify(action)
    assert (kind, facts.hits[0].url) == ("search", A)


@pytest.mark.parametrize(
    "action",
    [
        call("search_issues", json.dumps([{"id": 4, "title": "Wing", "description": "x", "url": A}]), query="wing"),
        call("http_request", "{}", method="DELETE", url=A),
        call("http_request", "{}", url="http://localhost:8000/health"),
        call("create_pull_request", "{}", url=A, body="Mends the wing"),
        call("write", path="hits.json", content=HITS),
        shell("grep -r search docs", f"docs/a.md: search {A} and {B}"),
        shell("cat search.json", HITS),
        call("pwsh", "", command=f"Invoke-RestMethod -Method Post -Uri {A}"),
    ],
)
def test_calls_that_neither_search_nor_fetch(action):
    kind, facts, _ = classify(action)
    assert (kind, facts.pages) == ("tool", ())
