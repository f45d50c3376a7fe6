"""Reads the keyboard without holding Esc back."""

from __future__ import annotations

import os
from codecs import getincrementaldecoder
from select import select

from textual import constants, events
from textual._xterm_parser import XTermParser
from textual.drivers.linux_driver import LinuxDriver

_ESCAPE = b"\x1b"
# How long the rest of an arrow key may take to follow its Esc.
_ESCAPE_SECONDS = constants.ESCAPE_DELAY if "ESCDELAY" in os.environ else 0.01


class PromptDriver(LinuxDriver):
    def run_input_thread(self) -> None:
        """Textual's own looks at the clock only every 100 ms, whatever ESCDELAY says."""
        parser, decode = XTermParser(), getincrementaldecoder("utf-8")("replace").decode
        while not self.exit_event.is_set():
            typed = os.read(self.fileno, 4096) if self._has_input(0.1) else b""
            if typed == _ESCAPE and not self._has_input(_ESCAPE_SECONDS):
                self.process_message(events.Key("escape", "\x1b"))
                continue
            text = decode(typed)
            # The parser takes an empty text for the end of its input.
            for event in (*(parser.feed(text) if text else ()), *parser.tick()):
                self.process_message(event)

    def _has_input(self, seconds: float) -> bool:
        return bool(select([self.fileno], [], [], seconds)[0])
