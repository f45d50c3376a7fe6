from harness import DEMO, run, store_of
from pilot import drive
from scripted import log_of, say

from tracestore.ingest.run import ingest
from tracestore.replay.overview import Overview


def test_from_what_fails_most_to_the_guilty_step(store, snapshot):
    ingest(store, [DEMO])

    async def script(terminal):
        assert terminal.text == snapshot(name="failures")
        assert "step 7/7" in await terminal.press("enter")
        assert "1 session ─" in await terminal.press("escape", "right", "right", "right")
        assert "step 6/6" in await terminal.press("enter")

    drive(store, script)


def test_a_dialog_and_the_screens_behind_it_follow_a_resize(store):
    ingest(store, [DEMO])

    async def shown(terminal):
        await terminal.settle()
        return [terminal.text, await terminal.press("escape"), await terminal.press("escape")]

    async def unchanged(terminal):
        await terminal.press("enter", "question_mark")
        return await shown(terminal)

    async def resized(terminal):
        await terminal.press("enter", "question_mark")
        await terminal.pilot.resize_terminal(100, 40)
        return await shown(terminal)

    assert drive(store, resized, size=(90, 36)) == drive(store, unchanged, size=(100, 40))


def test_of_sessions_that_broke_one_rule_the_worst_has_most_findings(store):
    false_pass = {"kind": "verify", "status": "PASS", "primary_source_found": False}
    older = false_pass | {"session": "twice", "time": "2026-01-01T00:00:00Z"}
    newer = false_pass | {"session": "once", "time": "2026-02-01T00:00:00Z"}
    ingest(store, [log_of(older | {"item": "a"}, older | {"item": "b"}, newer)])
    store.refresh()
    assert [session.name for session in Overview(store).select()] == ["twice", "once"]


def test_sorting_and_searching_as_you_type(store):
    ingest(store, [DEMO])

    def first_row(text):
        return next(line for line in text.splitlines() if "▌" in line and "steps" in line)

    async def script(terminal):
        assert "wrong-figure" in first_row(await terminal.press("s"))
        assert "sound-run" in first_row(await terminal.press("s"))
        assert "failed-fetch" in first_row(await terminal.press("slash", *"fer"))
        assert "No session matches" in await terminal.press("q")
        terminal.app.focused.value = "コメントしていない"
        await terminal.settle()
        assert "false-pass" in first_row(terminal.text)
        assert "step 4/9" in await terminal.press("enter")
        assert "5 sessions ─" in await terminal.press("escape", "escape")

    drive(store, script)


def test_marks_notes_and_tags_survive_a_rebuild_and_check_honours_them(store):
    ingest(store, [DEMO / "failed-fetch.jsonl"])
    assert run("check").status == 1

    async def script(terminal):
        assert "[false alarm]" in await terminal.press("x")
        await terminal.press("a")
        await terminal.answer("運賃表は移転した")
        await terminal.press("t")
        assert "A tag is written KEY=VALUE" in await terminal.answer("ferries")
        await terminal.answer("topic=ferries")
        await terminal.press("enter", "G", "a")
        assert "✎ Seen before" in await terminal.answer("Seen before")

    drive(store, script)
    store.rebuild()
    assert run("check").status == 0
    assert store.read.sql("select tags from sessions") == [{"tags": '{"cwd":"/srv/newsdesk","topic":"ferries"}'}]
    assert [
        row["text"] for row in store.read.sql("select text from notes where text is not null order by version")
    ] == [
        "運賃表は移転した",
        "Seen before",
    ]


def test_a_throwaway_store_refuses_a_mark_that_would_be_lost():
    async def script(terminal):
        await terminal.press("x")
        assert "would be lost" in terminal.said

    with store_of(DEMO / "failed-fetch.jsonl") as store:
        drive(store, script)
        assert store.read.sql("select * from notes") == []


def test_an_empty_store_says_what_to_do_and_fills_live(store):
    async def script(terminal):
        assert "tracestore ingest PATH" in await terminal.press("j", "enter", "x", "y", "s", "right")
        run("ingest", log_of(say("prompt", "A new question")))
        assert "A new question" in await terminal.poll()
        assert "step 1/1" in await terminal.press("enter")

    drive(store, script)


def test_a_click_on_a_hint_presses_its_key(store):
    ingest(store, [DEMO])

    async def script(terminal):
        await terminal.pilot.click(offset=(terminal.text.splitlines()[-1].index("sort"), 23))
        await terminal.settle()
        assert "newest first" in terminal.text

    drive(store, script)
