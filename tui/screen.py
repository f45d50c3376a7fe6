"""What every full screen has: a title bar, help made from its keys, and work done in the background."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Any, ClassVar, TypeVar

from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType
from textual.containers import Container
from textual.geometry import Region, Size
from textual.message import Message
from textual.screen import Screen
from textual.strip import Strip
from textual.widget import Widget
from textual.worker import get_current_worker

from tracestore.errors import TracestoreError
from tracestore.tui.look import painter
from tracestore.util.cancel import pacing
from tracestore.util.text import printable

T = TypeVar("T")
_WIDE = 130
REPAINT_SECONDS = 0.06


def key(keys: str, action: str, help: str, hint: str = "", shown_as: str | None = None) -> Binding:
    """`help` is for the help screen and the palette. A key with a `hint` is in the footer too."""
    return Binding(keys, action, hint, show=bool(hint), tooltip=help, key_display=shown_as)


class TitleBar(Widget):
    """One line. When it is short of room, the end of the left side gives way."""

    DEFAULT_CSS = "TitleBar { height: 1; background: $panel; }"

    def __init__(self) -> None:
        super().__init__()
        self._left, self._right = Text(), Text()

    def show(self, left: Text, right: Text | None = None) -> None:
        self._left, self._right = left, right or Text()
        self.refresh()

    def render_line(self, y: int) -> Strip:
        left = self._left.copy()
        left.truncate(max(1, self.size.width - self._right.cell_len - 4), overflow="ellipsis", pad=True)
        segments = Text.assemble(" ", left, "  ", self._right).render(painter(self.app.current_theme.dark))
        return Strip(segments).apply_style(self.rich_style).crop_extend(0, self.size.width, self.rich_style)


def pane(widget: Widget) -> Widget:
    """Gives it a border. Mounting will style it, so that is not done now too."""
    return widget.add_class("pane", update=False)


class Panes(Container):
    """Its children cover it, so it paints nothing."""

    def render_lines(self, crop: Region) -> list[Strip]:
        return []


class _Superseded(BaseException):
    """Not an Exception, so that the work's own error handling lets it through."""


class Typing:
    """Holds background work back while a key is being answered, since only one thread runs at a time."""

    def __init__(self) -> None:
        self._answered_by = 0.0

    def notice(self, event: events.Event) -> None:
        if isinstance(event, (events.Key, events.MouseDown, events.MouseScrollUp, events.MouseScrollDown)):
            self._answered_by = time.monotonic() + REPAINT_SECONDS

    def let_work_run(self) -> None:
        """For a key whose answer comes from the background."""
        self._answered_by = 0.0

    def wait(self) -> None:
        if (seconds := self._answered_by - time.monotonic()) > 0:
            time.sleep(seconds)


TYPING = Typing()


class StyledOnce(Screen[T]):
    """Textual styles a screen again each time that it is pushed, which has it laid out and painted twice.

    Name it after any other base, since a style sheet sees only the first.
    """

    _styled_for: str | None = None

    def on_screen_resume(self, event: events.ScreenResume) -> None:
        event.refresh_styles = self._styled_for not in (None, self.app.theme)
        self._styled_for = self.app.theme

    def _screen_resized(self, size: Size) -> None:
        # A screen that is pushed is told its size twice more, after it has been laid out for it.
        if size != self.outer_size:
            super()._screen_resized(size)

    def _compositor_refresh(self) -> None:
        # During a batch Textual would paint a frame and throw it away.
        if getattr(self.app, "_batch_count", 0):
            self.refresh()
        else:
            super()._compositor_refresh()


class BaseScreen(StyledOnce[None]):
    """Has the class `-narrow` or `-wide`. Give it bindings made with `key`, and they appear in help and the palette."""

    BLANK = True  # Its panes cover it.
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (_WIDE, "-wide")]  # noqa: RUF012
    BINDINGS: ClassVar[list[BindingType]] = []
    # Lines for the end of the help screen.
    LEGEND: ClassVar[tuple[Text, ...]] = ()

    @dataclass
    class Finished(Message, bubble=False):
        group: str
        deliver: Callable[[], object] | None

    def __init__(self) -> None:
        super().__init__()
        # The groups at work, each with the job that comes next.
        self._next_jobs: dict[str, Callable[[], None] | None] = {}

    def on_compose(self) -> None:
        # Textual sets the class only after a first layout, which would then be done twice.
        self.add_class("-wide" if self.app.size.width >= _WIDE else "-narrow", update=False)

    @property
    def busy(self) -> bool:
        return bool(self._next_jobs)

    def own_keys(self) -> Iterator[Binding]:
        return (binding for binding in self.BINDINGS if isinstance(binding, Binding) and binding.tooltip)

    def store_changed(self) -> None:
        """Called when the store has news, and this screen is in front."""

    def say(self, message: str, *, warning: bool = False) -> None:
        self.app.clear_notifications()
        self.notify(printable(message), severity="warning" if warning else "information", markup=False, timeout=4)

    def complain(self, error: TracestoreError) -> None:
        self.say("\n".join(filter(None, (error.message, error.help))), warning=True)

    def copy(self, text: str, what: str) -> None:
        self.app.copy_to_clipboard(printable(text))
        self.say(f"Copied {what}.")

    def in_background(
        self,
        group: str,
        work: Callable[[], T],
        then: Callable[[T], object],
        failed: Callable[[TracestoreError], object] | None = None,
    ) -> None:
        """A group runs one job at a time, and of those that wait only the latest."""

        def job() -> None:
            deliver: Callable[[], object] | None
            try:
                with pacing(self._pace):
                    deliver = partial(then, work())
            except TracestoreError as error:
                deliver = partial(failed or self.complain, error)
            except _Superseded:
                deliver = None
            self.post_message(self.Finished(group, deliver))

        if group in self._next_jobs:
            self._next_jobs[group] = job
        else:
            self._start(group, job)

    def preload(self, *modules: str) -> None:
        """Imports them once the screen is painted, so that neither it nor a later key waits for them."""

        def work() -> None:
            for module in modules:
                self._pace()
                import_module(module)

        self.call_after_refresh(self.in_background, "import", work, id)

    def give_way(self, unwanted: bool = False) -> None:
        """Long work calls this now and then, and ends if it is unwanted, a newer job waits or the screen closed."""
        worker: Any = get_current_worker()
        if unwanted or worker.is_cancelled or self._next_jobs.get(worker.group):
            raise _Superseded
        TYPING.wait()

    def _pace(self) -> None:
        worker: Any = get_current_worker()
        if worker.is_cancelled:
            raise _Superseded
        TYPING.wait()

    def _start(self, group: str, job: Callable[[], None]) -> None:
        self._next_jobs[group] = None
        self.run_worker(job, group=group, description=group, thread=True)

    def on_base_screen_finished(self, message: Finished) -> None:
        if job := self._next_jobs.pop(message.group):
            self._start(message.group, job)
        if message.deliver:
            message.deliver()
