"""Small screens over a full one: a question, a choice, the palette and help."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import ClassVar, TypeVar

from rich.segment import Segment
from rich.text import Text
from textual.app import ComposeResult, SystemCommand
from textual.binding import Binding, BindingType
from textual.color import Color
from textual.containers import Vertical
from textual.content import Content
from textual.filter import LineFilter
from textual.fuzzy import Matcher
from textual.geometry import Region
from textual.renderables.background_screen import BackgroundScreen
from textual.screen import ModalScreen
from textual.strip import Strip
from textual.widgets import Input, Static

from tracestore.errors import TracestoreError
from tracestore.tui.pager import Block, Hanging, Pager
from tracestore.tui.rows import RowList
from tracestore.tui.screen import StyledOnce
from tracestore.util.text import printable

T = TypeVar("T")
_CLOSE = [Binding("escape", "dismiss", show=False), Binding("q", "dismiss", show=False)]


class Dialog(ModalScreen[T], StyledOnce[T]):
    def render_lines(self, crop: Region) -> list[Strip]:
        """The screen behind, dimmed. Textual would dim every row again for each of an opening's several frames."""
        stack, tint = self.app.screen_stack, self.styles.background
        rows = stack[stack.index(self) - 1]._compositor.render_strips() if self in stack else []
        # After a resize, the screen behind is laid out a frame later than this one.
        rows += [Strip([])] * (crop.bottom - len(rows))
        dimmed = (_dimmed(tuple(rows[y]), tint, tuple(self.get_line_filters())) for y in crop.line_range)
        return [row.adjust_cell_length(self.size.width).crop(*crop.column_span) for row in dimmed]


@lru_cache(maxsize=256)
def _dimmed(row: tuple[Segment, ...], tint: Color, filters: tuple[LineFilter, ...]) -> Strip:
    segments = [*BackgroundScreen.process_segments(row, tint)]
    for filter in filters:
        segments = filter.apply(segments, tint)
    return Strip(segments)


class Question(Dialog[None]):
    """Asks for one line. It stays open until `answered` calls `close`, so that a mistake can be mended in place."""

    BINDINGS: ClassVar[list[BindingType]] = [_CLOSE[0]]

    def __init__(self, title: str, hint: str, answered: Callable[[Question, str], object], value: str = "") -> None:
        super().__init__()
        self._title, self._hint, self._answered, self._value = title, hint, answered, value

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as box:
            box.border_title, box.border_subtitle = Content(self._title), "enter accepts · esc cancels"
            yield Input(self._value, compact=True)
            yield Static(Content(self._hint))

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.add_class("-answering")  # Later keys wait until it is closed or refused.
        try:
            self._answered(self, event.value.strip())
        except TracestoreError as error:
            self.refuse(error)

    def refuse(self, error: TracestoreError) -> None:
        self.remove_class("-answering")
        for hint in self.query(Static):
            hint.update(Content.assemble((printable(error.message), "bold $error"), "\n", printable(error.help or "")))

    def close(self) -> None:
        if self.is_active:
            self.dismiss()


class Choice(Dialog[int]):
    BINDINGS: ClassVar[list[BindingType]] = [*_CLOSE]

    def __init__(self, title: str, paint: Callable[[int, int], Text], count: int, cursor: int = 0) -> None:
        super().__init__()
        self._rows = RowList(paint, count, cursor)
        self._rows.add_class("dialog")
        self._rows.styles.height = count + 2
        self._rows.border_title, self._rows.border_subtitle = Content(title), "enter chooses · esc cancels"

    def compose(self) -> ComposeResult:
        yield self._rows

    def on_row_list_chosen(self) -> None:
        self.dismiss(self._rows.cursor)


class Palette(Dialog[SystemCommand]):
    """Finds a command by its name. Textual's own takes over 100 ms to open."""

    AUTO_FOCUS = "Input"
    BINDINGS: ClassVar[list[BindingType]] = [
        _CLOSE[0],
        Binding("down", "move(1)", show=False),
        Binding("up", "move(-1)", show=False),
        Binding("pagedown", "move(10)", show=False),
        Binding("pageup", "move(-10)", show=False),
    ]

    def __init__(self, commands: Iterable[SystemCommand]) -> None:
        super().__init__()
        self._commands = self._listed = list(commands)
        self._rows = RowList(self._row, len(self._listed))

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as box:
            box.border_title, box.border_subtitle = "Find a command", "enter runs it · esc cancels"
            yield Input(compact=True)
            yield self._rows

    def on_input_changed(self, event: Input.Changed) -> None:
        if words := event.value.strip():
            match = Matcher(words).match
            fitting = (command for command in self._commands if match(command.title))
            self._listed = sorted(fitting, key=lambda command: -match(command.title))
        else:
            self._listed = self._commands
        self._rows.set_rows(len(self._listed), 0)

    def action_move(self, rows: int) -> None:
        self._rows.action_move(rows)

    def on_input_submitted(self) -> None:
        self._rows.action_choose()

    def on_row_list_chosen(self) -> None:
        self.dismiss(self._listed[self._rows.cursor])

    def _row(self, index: int, width: int) -> Text:
        command = self._listed[index]
        return Text.assemble((f"{command.help:<15}", "accent"), command.title)


class Help(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [*_CLOSE, Binding("question_mark", "dismiss", show=False)]
    _MOVING = (
        ("j k ↓ ↑", "Move, or scroll the pane that has the focus"),
        ("g G", "First, last"),
        ("pgdn pgup", "A page on, a page back (also ^f ^b; half a page with ^d ^u)"),
        ("tab", "Focus the next pane"),
    )

    def __init__(self, keys: Iterable[tuple[str, str]], legend: Iterable[Text]) -> None:
        super().__init__()
        self._keys, self._legend = [*self._MOVING, *keys], list(legend)

    def compose(self) -> ComposeResult:
        pager = Pager(self._document)
        pager.add_class("dialog")
        pager.border_title, pager.border_subtitle = "Keys", "j k scroll · esc closes"
        yield pager

    def _document(self, width: int) -> Iterator[Block]:
        for keys, help in self._keys:
            yield Hanging(Text(f"{keys:<11}", "accent"), Text(help))
        yield Text()
        yield from self._legend
