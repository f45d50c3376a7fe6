from coding_log import coding_log
from harness import store_of
from pilot import drive
from textual import events


def test_an_edit_that_may_have_broken_the_tests_is_one_key_away(snapshot):
    async def script(terminal):
        return [terminal.text, await terminal.press("2"), await terminal.press("escape", "j")]

    with store_of(coding_log()) as store:
        red, edit, denial = drive(store, script, "ferry", at=7, size=(100, 30))
    assert "step 3/9" in edit
    assert "┃ mend the code" in denial
    assert [red, edit] == snapshot


def test_keys_typed_in_a_burst_are_not_lost():
    async def script(terminal):
        for key in ("colon", "5", "enter", "j", "b", *"denied", "enter", "c", "k"):
            terminal.app.post_message(events.Key(key, {"colon": ":", "enter": "\r"}.get(key, key)))
        await terminal.settle()
        return terminal.text

    with store_of(coding_log()) as store:
        assert "■ denied  step 7/9" in drive(store, script, "ferry")
