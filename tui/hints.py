"""The line of key hints at the foot of a screen."""

from __future__ import annotations

from rich.style import Style
from rich.text import Text
from textual import events
from textual.strip import Strip
from textual.widget import Widget

from tracestore.tui.look import painter


class Hints(Widget):
    """Textual's Footer mounts a widget for each key, which has the whole screen laid out and painted again."""

    DEFAULT_CSS = "Hints { dock: bottom; height: 1; background: $panel; }"
    ALLOW_SELECT = False

    def on_mount(self) -> None:
        self.screen.bindings_updated_signal.subscribe(self, lambda _: self.refresh())

    def on_click(self, event: events.Click) -> None:
        if key := event.style.meta.get("key"):
            self.app.simulate_key(key)

    def render_line(self, y: int) -> Strip:
        line, actions = Text(), set()
        for _, binding, *_ in self.screen.active_bindings.values():
            if binding.show and binding.action not in actions:
                actions.add(binding.action)
                hint = Text.assemble((self.app.get_key_display(binding), "key"), f" {binding.description}")
                hint.stylize(Style(meta={"key": binding.key}))
                line += Text(" ") + hint
        segments = line.render(painter(self.app.current_theme.dark))
        return Strip(segments).apply_style(self.rich_style).crop_extend(0, self.size.width, self.rich_style)
