import asyncio
import runpy

import pytest
from harness import DEMO, ROOT, run, store_of
from pilot import drive
from rich.cells import cell_len
from scripted import WITH_SUBAGENT, fetch, log_of, say
from textual.geometry import Region

from tracestore.ingest.run import ingest


@pytest.fixture(scope="module")
def demo():
    with store_of(DEMO) as store:
        yield store


def test_each_kind_of_step_has_its_layout(demo, snapshot):
    async def script(terminal):
        for kind, keys in {"search": "", "fetch": "j", "think": "jjjjj", "verify": "j", "answer": "G"}.items():
            assert await terminal.press(*keys) == snapshot(name=kind)

    drive(demo, script, "sound-run", at=3, size=(132, 24))


def test_the_false_pass_at_80_by_24(demo, snapshot):
    async def script(terminal):
        assert terminal.text == snapshot(name="opened")
        assert '"type": "message"' in await terminal.press("r", "z")
        assert await terminal.press("r", "escape", "question_mark") == snapshot(name="help")
        await terminal.press("escape", "k", "k", "y")
        assert "方針を固めたという" in terminal.app.clipboard
        assert "What fails" in await terminal.press("escape")

    drive(demo, script, "false-pass")


def test_breakpoints_findings_and_search_run_both_ways(demo):
    async def script(terminal):
        assert "step 1/9" in await terminal.press("g")
        await terminal.press("b")
        assert "no such column: knd" in await terminal.answer("knd = 'fetch'")
        await terminal.answer("kind = 'fetch'")
        for key, n in [("c", 4), ("c", 5), ("c", 5), ("C", 4), ("G", 9), ("E", 7), ("left", 6), ("e", 7)]:
            assert f"step {n}/9" in await terminal.press(key)
        await terminal.press("slash")
        assert "step 3/9" in await terminal.answer("経済速報")
        assert "step 5/9" in await terminal.press("n")
        assert "step 3/9" in await terminal.press("N")
        await terminal.press("colon")
        assert "there is no step 10" in await terminal.answer("10")
        assert "step 8/9" in await terminal.answer("8")

    drive(demo, script, "false-pass")


def test_playing_stops_at_the_breakpoint(demo):
    async def script(terminal):
        await terminal.press("b")
        await terminal.answer("search")
        await terminal.press(*["plus"] * 4, "space")
        while "▶" in terminal.text:
            await terminal.pilot.pause(0.02)
        assert "step 3/11" in terminal.text

    drive(demo, script, "sound-run")


def test_from_a_claim_to_its_source_and_back(demo, snapshot):
    async def script(terminal):
        assert await terminal.press("w") == snapshot
        assert "step 3/6" in await terminal.press("s")
        assert "claim 3/3" in await terminal.press("escape")
        assert "step 5/6" in await terminal.press("left", "left", "s")
        assert "about 8%" in terminal.text
        assert "step 6/6" in await terminal.press("escape", "escape")

    drive(demo, script, "failed-fetch")


def test_into_and_out_of_a_subagent():
    async def script(terminal):
        assert "step 2/3" in await terminal.press("S")
        assert "run › scout" in await terminal.press("s")
        assert "✗ 1 fault" in await terminal.press("S", "G")
        assert "run › scout" in await terminal.press("w", "left", "enter")
        assert "step 2/3" in terminal.text

    with store_of(log_of(*WITH_SUBAGENT)) as store:
        drive(store, script, "scout")


def test_the_mouse_and_the_palette(demo):
    async def script(terminal):
        await terminal.pilot.click("#timeline", offset=(10, 3))
        assert "step 3/11" in await terminal.press()
        assert "Next finding" in await terminal.press("ctrl+p")
        assert "Find a command" in await terminal.answer("no such thing")
        await terminal.press("escape", "ctrl+p", "down", "up")
        assert "step 4/11" in await terminal.press("enter")
        await terminal.press("ctrl+p", *"theme", "enter")
        assert "Go to step" in await terminal.press("ctrl+p", *"number", "enter")
        assert not terminal.app.current_theme.dark

    drive(demo, script, "sound-run")


def test_it_follows_a_growing_session_only_from_its_end(store):
    steps = [say("prompt", "Go"), say("think", "One", confidence=0.3), say("think", "Two", confidence=0.8)]
    ingest(store, [log_of(*steps[:1])])

    async def script(terminal):
        run("ingest", log_of(*steps[:2]))
        assert "step 2/2" in await terminal.poll()
        assert "Confidence 0.30 ▃" in terminal.text
        await terminal.press("k")
        run("ingest", log_of(*steps))
        assert "step 1/3" in await terminal.poll()

    drive(store, script, "run")


def test_log_text_is_never_markup_or_escape_codes_and_lines_up():
    text = "[/x] list[int] \x1b[31m 日本語😀 <b> &#x202e; **bold**"
    steps = [
        {"kind": "session", "name": "[/name]", "title": text},
        {"tool": "[/tool]\x1b", "input": {text: [text]}, "output": text},
        say("think", text, uncertainties=[text], item=text),
        say("answer", text),
    ]

    async def script(terminal):
        for key in ("g", "j", "j", "r", "escape"):
            screen = await terminal.press(key)
            assert "[/x] list[int] ␛[31m" in screen
            assert not {"\x1b", "\u202e"} & set(screen)
            assert {cell_len(line) for line in screen.splitlines()[1:-1]} == {140}

    with store_of(log_of(*steps)) as store:
        drive(store, script, "[/name]", size=(140, 24))


def test_a_long_session_with_a_long_result():
    steps = [say("message", f"Word {n}") for n in range(1, 400)]
    steps[199] = {"kind": "verify", "status": "PASS", "primary_source_found": False}
    steps.append(fetch("https://news.example/", "".join(f"line {n}\n" for n in range(40_000))))

    async def script(terminal):
        assert "Word 399" in await terminal.press("G")
        assert "●│" in terminal.text  # The finding, on the scrollbar.
        assert "line 50" in await terminal.press("tab", *["pagedown"] * 4)

    with store_of(log_of(*steps)) as store:
        drive(store, script, "run")


def test_the_readmes_screenshot_shows_the_wrong_figure_and_no_path():
    picture = runpy.run_path(str(ROOT / "docs/screenshot.py"))["picture"]()
    assert "misstated" in picture
    assert str(ROOT) not in picture


def test_a_crash_ends_the_app_without_a_traceback(demo, monkeypatch):
    monkeypatch.delenv("TRACESTORE_DEBUG")

    async def script(terminal):
        terminal.app.screen.in_background("test", lambda: 1 / 0, print)
        while terminal.app.failure is None:
            await asyncio.sleep(0.005)
        assert isinstance(terminal.app.failure, ZeroDivisionError)

    drive(demo, script)


def test_a_dialog_covers_a_terminal_that_has_outgrown_the_screen_behind(demo):
    async def script(terminal):
        await terminal.press("question_mark")
        rows = terminal.app.screen.render_lines(Region(0, 0, 80, 30))
        assert "step 7/9" in rows[0].text
        assert [row.cell_length for row in rows] == [80] * 30

    drive(demo, script, "false-pass")


def test_a_click_on_the_scrollbar_scrolls(demo):
    async def script(terminal):
        timeline = terminal.app.screen.timeline
        bar = timeline.vertical_scrollbar
        await terminal.pilot.click(offset=(bar.region.x, bar.region.bottom - 1))
        await terminal.pilot.wait_for_scheduled_animations()
        await terminal.settle()
        assert timeline.scroll_y > 0

    drive(demo, script, "sound-run", at=1)
