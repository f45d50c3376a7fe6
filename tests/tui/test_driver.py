import os
import queue
import threading

import pytest
from textual import constants

from tracestore.tui import driver
from tracestore.tui.app import TracestoreApp


@pytest.fixture
def keyboard(monkeypatch):
    """Sends bytes, and returns the name of the next key."""
    monkeypatch.setattr(constants, "ESCAPE_DELAY", 3600)  # So that no key can come from Textual's own timeout.
    keys, reader = queue.Queue(), object.__new__(driver.PromptDriver)
    reader.fileno, typed = os.pipe()
    reader.exit_event, reader.process_message = threading.Event(), keys.put
    thread = threading.Thread(target=reader.run_input_thread)
    thread.start()

    def press(*parts):
        for part in parts:
            os.write(typed, part)
        return keys.get(timeout=10).key

    yield press
    reader.exit_event.set()
    os.write(typed, b"q")
    thread.join()
    os.close(typed)
    os.close(reader.fileno)


def test_the_app_reads_the_keyboard_with_it():
    assert TracestoreApp(list).driver_class is driver.PromptDriver
    assert "run_input_thread" in vars(driver.LinuxDriver)


def test_esc_alone_is_a_key_at_once(keyboard):
    assert [keyboard(sent) for sent in (b"\x1b", b"j", b"\x1b[B", b"\x1b")] == ["escape", "j", "down", "escape"]


def test_a_key_may_come_in_parts(keyboard, monkeypatch):
    monkeypatch.setattr(driver, "_ESCAPE_SECONDS", 10)
    assert keyboard(b"\x1b", b"[", b"A") == "up"
    assert keyboard("潮".encode()[:1], "潮".encode()[1:]) == "潮"


def test_a_byte_that_is_not_utf_8_does_not_stop_it(keyboard):
    keyboard(b"\xff")
    assert keyboard(b"j") == "j"
