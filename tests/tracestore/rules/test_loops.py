from dataclasses import replace

import pytest
from rule_cases import call, fail, judged, prompt, read, search, shell, think, verify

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
