"""Drives the TUI with real keys, and reads the screen."""

import asyncio
import re

from tracestore.tui.app import TracestoreApp
from tracestore.tui.screen import BaseScreen
from tracestore.tui.start import first_screen


class Terminal:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    async def settle(self):
        """Waits until no screen has work in the background, and no widget a message to handle."""
        calm = 0
        for _ in range(10_000):
            await self.pilot.pause(0)
            screens = self.app.screen_stack
            working = any(screen._callbacks for screen in screens[-1:]) or any(
                screen.busy for screen in screens if isinstance(screen, BaseScreen)
            )
            working = working or self.app.keys.busy
            nodes = [self.app, *(node for screen in screens for node in screen.walk_children(with_self=True))]
            calm = 0 if working or any(node.message_queue_size for node in nodes) else calm + 1
            if calm == 3:
                return
            await asyncio.sleep(0.005 * working)
        raise TimeoutError("the screen never came to rest")

    async def press(self, *keys):
        """Returns the screen after the last key."""
        for key in keys:
            self.app.simulate_key(key)
            await self.settle()
        return self.text

    async def answer(self, text):
        """Pastes `text` over what a question holds, and presses Enter."""
        self.app.focused.value = text
        return await self.press("enter")

    async def poll(self):
        self.app.poll()
        await self.settle()
        return self.text

    @property
    def text(self):
        strips = self.app.screen._compositor.render_strips()
        # A pane's scrollbar moves as more of its text is laid out.
        return re.sub("[▁-▇]│", " │", "\n".join(strip.text.rstrip() for strip in strips))

    @property
    def said(self):
        return " ".join(notification.message for notification in self.app._notifications)


def drive(store, script, session=None, at=None, size=(80, 24), screen=None):
    """Runs `await script(terminal)` on the screen that `tracestore tui` would open."""

    async def main():
        first = screen or first_screen(store, session and store.read.resolve(session), at)
        async with TracestoreApp(lambda: [first], store).run_test(size=size) as pilot:
            terminal = Terminal(pilot)
            await terminal.settle()
            return await script(terminal)

    return asyncio.run(main())
