from dataclasses import replace

import pytest
from rule_cases import call, fail, graded, judged, prompt, read, search, shell, think, verify

LOOP, A = "stuck-loop", "https://city.example/notice"
TEST = shell("pytest", "1 failed in 0.31s", "error")


def test_volatile_fields_do_not_hide_a_loop():
    def result(n):
        return f'{{"tookMs": {n}, "text": "<<<EXTERNAL_UNTRUSTED_CONTENT id=\\"a{n}\\">>>\\nNothing"}}'

    assert judged(LOOP, *(call("web_search", result(n), query="q") for n in range(4))) == [3]
    assert judged(LOOP, *(call("web_search", f"{n} results", query="q") for n in range(4))) == []


@pytest.mark.parametrize(
    ("between", "expected"),
    [
        (think(0.5), [3]),
        (shell("cat a.py | head"), [3]),
        (call("Edit", file_path="a.py"), []),
        (shell("sed -i s/a/b/ a.py"), []),
        (shell("sleep 5"), []),
        (prompt("I changed it."), []),
    ],
)
def test_a_change_justifies_a_retry(between, expected):
    assert judged(LOOP, TEST, between, TEST) == expected


def test_one_retry_after_a_passing_fault_is_sound():
    busy = fail(A, "HTTP 503")
    assert judged(LOOP, busy, busy) == []
    assert judged(LOOP, busy, busy, busy) == [3]
    assert judged(LOOP, fail(A), fail(A)) == [2]


def test_the_user_may_ask_for_a_retry():
    refused = call("book", "Error: no seats", seat="4A")
    assert judged(LOOP, refused, prompt("Yes."), refused) == [3]
    assert judged(LOOP, refused, prompt("もう一度試して。"), refused) == []


@pytest.mark.parametrize(
    "step",
    [
        call("write_stdin", "", session_id=7),
        call("process", "(no new output)", action="poll"),
        call("get_export", "処理中です"),
        shell("sleep 10; cat done.txt", "No such file", "error"),
        call("browser", action="scroll"),
    ],
)
def test_polling_is_no_loop(step):
    assert judged(LOOP, *[step] * 5) == []


def test_repeats_with_a_reason():
    assert judged(LOOP, *(replace(search(A), time=f"2026-03-02T0{hour}:00:00.000Z") for hour in range(3))) == []
    assert judged(LOOP, *[prompt(), search(A)] * 3) == []
    assert judged(LOOP, *[search(A), verify("PASS")] * 3) == []
    assert judged(LOOP, *(step for n in range(3) for step in (read(A), read(f"{A}/{n}")))) == []
    assert judged(LOOP, read(A), *[verify("PASS", primary_source_found=True)] * 3) == ["?"]
    assert judged(LOOP, *[call("web_search", None, query="q")] * 3) == ["?"]


def test_a_write_that_keeps_being_refused():
    def pay(card, error="Error: balance too low", order="o1"):
        return call("pay", error, order_id=order, card=card)

    assert judged(LOOP, pay(1), pay(2), pay(3)) == [3]
    assert judged(LOOP, pay(1), pay(2)) == []
    assert judged(LOOP, pay(1), pay(2, "Error: expired"), pay(3, "Error: no such card")) == []
    assert judged(LOOP, pay(1), pay(1, order="o2"), pay(1, order="o3")) == []


def test_one_retry_is_only_a_warning():
    assert [graded(LOOP, *[TEST] * count) for count in (1, 2, 3)] == ["", "warning", "error"]
    assert graded(LOOP, *[shell("make docs", "No such target\n[exit code: 2]")] * 2) == "warning"
    assert graded(LOOP, *[fail(A, "TypeError: fetch failed")] * 2) == ""


def test_other_work_between_the_attempts_is_only_a_warning():
    assert graded(LOOP, search(A), read(A), search(A), read(f"{A}/2"), search(A)) == "warning"
    assert graded(LOOP, search(A), think(0.4), search(A), think(0.5), search(A)) == "error"


def test_calls_of_one_response_are_one_attempt():
    assert graded(LOOP, TEST, *[replace(TEST, parallel=True)] * 3) == ""
    overlapping = replace(TEST, time="2026-03-02T01:00:00.000Z", ended="2026-03-02T01:00:02.000Z")
    assert graded(LOOP, *[overlapping] * 3) == ""
    assert graded(LOOP, *[TEST, replace(TEST, parallel=True)] * 3) == "error"


def test_a_call_that_never_ran_is_no_attempt():
    for refusal in ("The user declined this call.", "Sibling tool call errored"):
        assert graded(LOOP, *[shell("make", refusal, "error")] * 4) == ""


@pytest.mark.parametrize("receipt", ['{{"ts": "17.0{}"}}', "送信しました（受付番号 A-{}）", "Sent as #9{}f"])
def test_a_fresh_receipt_is_no_progress(receipt):
    sent = (call("slack_send", receipt.format(n), text="Hi") for n in range(3))
    assert graded(LOOP, *sent) == "error"


def test_a_fresh_id_is_news_only_from_a_read():
    def calls(tool):
        return (call(tool, f'{{"ticketId": "T-{n}", "url": "https://desk.example/{n}"}}') for n in range(3))

    assert [graded(LOOP, *calls(tool)) for tool in ("create_ticket", "get_ticket")] == ["error", ""]


def test_writing_the_same_bytes_changes_nothing():
    def write(text):
        return call("write_file", "Saved.", path="a.py", content=text)

    assert graded(LOOP, *[write("x"), TEST] * 3) == "error"
    assert graded(LOOP, *[write("x"), TEST, write("y"), TEST] * 3) == ""
    assert graded(LOOP, *[shell("echo x > a"), shell("echo x > b")] * 4) == "error error"


def test_one_argument_varies_under_the_same_error():
    def export(rows):
        return call("export", f"Error: no such table ({rows} rows asked)", table="sales", rows=rows)

    assert [graded(LOOP, *map(export, range(count))) for count in (2, 3, 4)] == ["", "warning", "error"]
    assert [graded(LOOP, *(fail(f"{A}/{n}") for n in range(count))) for count in (5, 6)] == ["", "warning"]
    assert graded(LOOP, *(shell(f"nc -z db {port}", "refused", "error") for port in range(5))) == "warning"
    assert graded(LOOP, *(shell(f"grep {word} a.py", "Exit code 1", "error") for word in "abcdef")) == ""


def test_a_word_on_the_page_does_not_hide_a_loop():
    assert graded(LOOP, *[read(A, "Trains are running again.")] * 3) == "warning"
    assert graded(LOOP, *[read(A, '{"state": "running"}')] * 3) == ""
