import asyncio
import gc
import threading

from harness import store_of
from pilot import drive
from scripted import fetch, log_of, say
from textual import events

from tracestore.classify.classifier import Classifier
from tracestore.tui import screen
from tracestore.tui.app import TracestoreApp
from tracestore.tui.pager import Pager
from tracestore.tui.start import first_screen


def test_quitting_ends_the_load_of_a_long_session(monkeypatch):
    loading, has_quit, loaded = threading.Event(), threading.Event(), []
    classify = Classifier.classify

    def held_until_quit(self, action, folder):
        if threading.current_thread() is not threading.main_thread():
            loaded.append(action)
            loading.set()
            has_quit.wait(10)
        return classify(self, action, folder)

    async def quit_while_loading(store):
        first = first_screen(store, store.read.resolve("run"))
        async with TracestoreApp(lambda: [first], store).run_test() as pilot:
            assert await asyncio.to_thread(loading.wait, 10)
            await pilot.press("q")
        has_quit.set()

    with store_of(log_of(*(fetch(f"https://a.example/{n}", "Text.") for n in range(200)))) as store:
        store.refresh()
        monkeypatch.setattr(Classifier, "classify", held_until_quit)
        asyncio.run(quit_while_loading(store))
    assert 0 < len(loaded) < 50


def test_background_work_waits_after_a_key_and_not_otherwise(monkeypatch):
    waits = []
    monkeypatch.setattr(screen.time, "sleep", waits.append)
    monkeypatch.setattr(screen, "REPAINT_SECONDS", 60)
    typing = screen.Typing()
    typing.notice(events.Idle())
    typing.wait()
    assert waits == []
    typing.notice(events.Key("j", "j"))
    typing.wait()
    assert len(waits) == 1


def test_moving_to_a_long_page_scrolls_without_a_new_layout(monkeypatch):
    page = "\n".join(f"line {number}." for number in range(400))
    layouts = []

    async def script(terminal):
        replay = terminal.app.screen
        monkeypatch.setattr(replay, "_refresh_layout", lambda *args, **options: layouts.append(args))
        assert "line 0." in await terminal.press("j")
        assert "line 0." not in await terminal.press("J", "J")
        assert replay.detail.vertical_scrollbar.window_virtual_size > replay.detail.size.height
        assert "Hello" in await terminal.press("k")
        assert layouts == []

    with store_of(log_of(say("prompt", "Hello"), fetch("https://a.example/", page))) as store:
        drive(store, script, "run", at=1)


def test_no_frame_is_painted_while_textual_would_throw_it_away(monkeypatch):
    held_back = []
    render_lines = Pager.render_lines

    def noting(self, crop):
        held_back.append(self.app._batch_count)
        return render_lines(self, crop)

    async def script(terminal):
        assert "Hello" in terminal.text

    monkeypatch.setattr(Pager, "render_lines", noting)
    with store_of(log_of(say("prompt", "Hello"))) as store:
        drive(store, script, "run")
    assert set(held_back) == {0}


def test_the_collector_pauses_for_a_key_and_always_comes_back(monkeypatch):
    async def script(terminal):
        await terminal.press("j")
        async with asyncio.timeout(10):
            while not gc.isenabled():
                await asyncio.sleep(0.01)
        monkeypatch.setattr("tracestore.tui.app.REPAINT_SECONDS", 60)
        await terminal.press("k")
        assert not gc.isenabled()

    with store_of(log_of(say("prompt", "Hello"), say("answer", "Hi"))) as store:
        drive(store, script, "run")
    assert gc.isenabled()
