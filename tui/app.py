"""The application: themes, the keys that work everywhere, and following the store."""

from __future__ import annotations

import asyncio
import gc
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

from textual import events
from textual.app import App, SystemCommand
from textual.binding import Binding, BindingType
from textual.driver import Driver
from textual.screen import Screen
from textual.worker import WorkerFailed

from tracestore.store import Store
from tracestore.tui.keys import KeyQueue
from tracestore.tui.look import DARK, LIGHT
from tracestore.tui.screen import REPAINT_SECONDS, TYPING, BaseScreen, key
from tracestore.util.scratch import remove_scratch_folders

if TYPE_CHECKING:
    from tracestore.tui.replay import ReplayScreen

POLL_SECONDS = 0.4
_HUNG_UP, _TERMINATED = 129, 143  # As a shell reports the signals.


class TracestoreApp(App[None]):
    TITLE = "tracestore"
    CSS_PATH = "app.tcss"
    BINDINGS: ClassVar[list[BindingType]] = [
        key("question_mark", "help", "Show the keys", "help"),
        key("q", "quit", "Quit", "quit"),
        key("T", "toggle_theme", "Switch between the dark and the light theme"),
        Binding("ctrl+c", "quit", show=False),
    ]

    def __init__(self, screens: Callable[[], Iterable[BaseScreen]], store: Store | None = None) -> None:
        """The last of `screens` is shown, with the others behind it. With a `store`, they are told of its changes."""
        super().__init__()
        self._screens, self._store = screens, store
        self.keys = KeyQueue(self)
        self.failure: BaseException | None = None
        self._seen: dict[BaseScreen, int] = {}
        self._opened_at = store.refresh() if store else 0
        self.animation_level = "none"
        self.register_theme(DARK)
        self.register_theme(LIGHT)
        wanted = os.environ.get("TEXTUAL_THEME")
        on_white = os.environ.get("COLORFGBG", "").endswith((";7", ";15"))
        self.theme = wanted if wanted in self.available_themes else (LIGHT if on_white else DARK).name

    def get_driver_class(self) -> type[Driver]:
        usual = super().get_driver_class()
        # Ours needs a private module. Should Textual move it, Esc is only slower.
        with suppress(ImportError):
            from textual.drivers.linux_driver import LinuxDriver

            from tracestore.tui.driver import PromptDriver

            return PromptDriver if usual is LinuxDriver else usual
        return usual

    def on_mount(self) -> None:
        # A screen that is pushed during start-up paints a whole frame that Textual then throws away.
        self.call_later(self._open_screens)
        if not self.is_headless:
            stop = partial(self.exit, return_code=_TERMINATED)
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stop)
            threading.Thread(target=_end_with_terminal, daemon=True).start()

    def on_unmount(self) -> None:
        gc.enable()  # The last key's timer may never fire.

    def _open_screens(self) -> None:
        for screen in self._screens():
            self.push_screen(screen)
        if self._store is not None:
            self.set_interval(POLL_SECONDS, self.poll)

    async def on_event(self, event: events.Event) -> None:
        if self.keys.holds(event):
            return
        TYPING.notice(event)
        if isinstance(event, events.Key) and gc.isenabled():
            # A repaint makes enough objects for several collections, which can wait until it is on the screen.
            gc.disable()
            asyncio.get_running_loop().call_later(REPAINT_SECONDS, gc.enable)
        await super().on_event(event)

    def poll(self) -> None:
        screen = self.screen if self.is_running else None  # The stack is empty while the app closes.
        if self._store is not None and isinstance(screen, BaseScreen):
            screen.in_background("poll", self._store.refresh, partial(self._polled, screen))

    def _polled(self, screen: BaseScreen, version: int) -> None:
        if version != self._seen.get(screen, self._opened_at):
            self._seen = {other: seen for other, seen in self._seen.items() if other.is_attached} | {screen: version}
            screen.store_changed()

    def _handle_exception(self, error: Exception) -> None:
        # Textual would print a traceback with every local variable, log text included.
        if os.environ.get("TRACESTORE_DEBUG"):
            super()._handle_exception(error)
        else:
            self.failure = self.failure or (error.error if isinstance(error, WorkerFailed) else error)
            self.exit()

    def on_replay_screen_list_wanted(self, wanted: ReplayScreen.ListWanted) -> None:
        from tracestore.tui.failures import FailuresScreen

        if self._store:
            self.switch_screen(FailuresScreen(self._store, wanted.session))

    def action_toggle_theme(self) -> None:
        self.theme = (LIGHT if self.current_theme.dark else DARK).name

    def action_help(self) -> None:
        from tracestore.tui.dialogs import Help

        if isinstance(screen := self.screen, BaseScreen):
            keys = [(self._spelled(binding), binding.tooltip) for binding in self._keys_of(screen)]
            self.push_screen(Help([*keys, ("^p", "Find a command by name")], screen.LEGEND))

    def action_command_palette(self) -> None:
        from tracestore.tui.dialogs import Palette

        if isinstance(screen := self.screen, BaseScreen):
            self.push_screen(Palette(self.get_system_commands(screen)), self._run_command)

    def _run_command(self, command: SystemCommand | None) -> None:
        if command:
            self.call_later(command.callback)

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        if isinstance(screen, BaseScreen):
            for binding in self._keys_of(screen):
                action = partial(self.run_action, binding.action, self if binding in self.BINDINGS else screen)
                yield SystemCommand(binding.tooltip, self._spelled(binding), action)

    def _keys_of(self, screen: BaseScreen) -> list[Binding]:
        everywhere = (binding for binding in self.BINDINGS if isinstance(binding, Binding) and binding.tooltip)
        return [*screen.own_keys(), *everywhere]

    def _spelled(self, binding: Binding) -> str:
        return " ".join(self.get_key_display(Binding(name, "")) for name in binding.key.split(","))


def _end_with_terminal() -> None:
    """Where no SIGHUP comes, Textual would read the dead terminal for ever, and could not write to it to quit."""
    while os.isatty(0):
        time.sleep(POLL_SECONDS)
    remove_scratch_folders()
    os._exit(_HUNG_UP)


def run(screens: Callable[[], Iterable[BaseScreen]], store: Store | None = None) -> int:
    """Runs until the user quits, and returns the exit status."""
    # A key press waits this long for a background thread each time that it needs the interpreter back.
    sys.setswitchinterval(0.0005)
    # Many short collections instead of a few long ones, which would hold up a key while a long session loads.
    gc.freeze()
    gc.set_threshold(4000, 1, 10_000)
    app = TracestoreApp(screens, store)
    app.run()
    if app.failure:
        raise app.failure
    return 2 if app.return_code == 1 else app.return_code or 0
