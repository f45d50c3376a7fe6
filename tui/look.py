"""The look that all screens share: themes, named styles and glyphs.

Text is built with style names such as `kind.search` or `muted`, and gets its colours when it is painted.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache

from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.text import Text
from rich.theme import Theme as Styles
from textual.theme import Theme

from tracestore.model import Kind
from tracestore.util.text import printable

# Each colour on a dark and on a light background.
_COLOURS = {
    "text": ("#d8dee9", "#23272f"),
    "muted": ("#8790a3", "#666e7c"),
    "red": ("#ff7a85", "#c4202f"),
    "yellow": ("#ecc26b", "#8f6200"),
    "green": ("#8fd08a", "#1c7a35"),
    "blue": ("#7ab3ff", "#1a5fc8"),
    "cyan": ("#66cfd6", "#0a7480"),
    "purple": ("#c7a0f5", "#7a3fc4"),
    "orange": ("#f2a470", "#b04e0c"),
    "background": ("#151820", "#fbfbf9"),
    "panel": ("#222734", "#e9ebee"),
    "line": ("#3a4256", "#c3c8d1"),
    "cursor": ("#2b3a58", "#d5e3fa"),
}

# A glyph as well as a colour, so that nothing is lost under NO_COLOR.
_KINDS: dict[Kind, tuple[str, str]] = {
    "prompt": ("❯", "orange"),
    "plan": ("≡", "purple"),
    "search": ("◎", "blue"),
    "fetch": ("↓", "cyan"),
    "think": ("◆", "purple"),
    "verify": ("▣", "yellow"),
    "review": ("◈", "yellow"),
    "tool": ("▸", "text"),
    "delegate": ("↳", "orange"),
    "reasoning": ("∴", "muted"),
    "message": ("¶", "muted"),
    "answer": ("★", "green"),
    "context": ("○", "muted"),
    "compaction": ("≈", "muted"),
    "reset": ("↺", "muted"),
    "error": ("✗", "red"),
}
KIND_GLYPHS = {kind: glyph for kind, (glyph, _) in _KINDS.items()}
SEVERITY_GLYPHS = {"error": "●", "warning": "▲", "note": "•"}

_STYLES = {
    **{f"kind.{kind}": f"{{{colour}}}" for kind, (_, colour) in _KINDS.items()},
    "muted": "{muted}",
    "heading": "bold {muted}",
    "accent": "{blue}",
    "key": "bold {blue}",
    "link": "{cyan}",
    "good": "{green}",
    "error": "{red}",
    "warning": "{yellow}",
    "note": "{cyan}",
    "lit": "bold reverse {red}",
    "match": "reverse {yellow}",
    "gone": "strike {muted}",
    "cursor": "bold on {cursor}",
    "cursor.blurred": "on {panel}",
    "json.key": "{blue}",
    "markdown.code": "{cyan}",
    "markdown.block_quote": "italic {muted}",
    "markdown.item.bullet": "{muted}",
    "markdown.item.number": "{muted}",
    "markdown.list": "{muted}",
    "markdown.link": "none",
    "markdown.link_url": "{cyan}",
    "markdown.table.border": "{line}",
    "markdown.table.header": "bold",
    **{f"markdown.h{level}": "bold {blue}" for level in range(1, 7)},
}


def _colours(dark: bool) -> dict[str, str]:
    return {name: pair[not dark] for name, pair in _COLOURS.items()}


def _theme(name: str, dark: bool) -> Theme:
    colours = _colours(dark)
    roles = {"primary": "blue", "accent": "blue", "warning": "yellow", "error": "red", "success": "green"}
    roles |= {"foreground": "text", "background": "background", "surface": "background", "panel": "panel"}
    variables = {"border-blurred": "line", "scrollbar": "line", "scrollbar-background": "background"}
    return Theme(
        name,
        **{role: colours[colour] for role, colour in roles.items()},  # type: ignore[arg-type]
        dark=dark,
        variables={variable: colours[colour] for variable, colour in variables.items()},
    )


DARK, LIGHT = _theme("tracestore-dark", True), _theme("tracestore-light", False)


@cache
def painter(dark: bool) -> Console:
    """The console that knows the style names. It lays text out, and prints nothing."""
    styles = Styles({name: style.format(**_colours(dark)) for name, style in _STYLES.items()})
    return Console(theme=styles, markup=False, emoji=False, highlight=False, legacy_windows=False, tab_size=4)


def plain(text: str, style: str = "") -> Text:
    """Log text, which is never markup or escape codes."""
    return Text(printable(text), style)


def fitted(text: str, width: int) -> str:
    """Log text on one line of exactly `width` cells."""
    line = printable(" ".join(text[: width * 4].split()))
    return set_cell_size(line, width - 1) + "…" if cell_len(line) > width > 0 else set_cell_size(line, max(0, width))


def kind_label(kind: Kind, width: int = 0) -> Text:
    return Text(f"{KIND_GLYPHS[kind]} {kind:<{width}}", f"kind.{kind}")


def severity_counts(findings: Iterable[tuple[str, int]]) -> Text:
    """Such as `●2 ▲1`, from severities with their numbers."""
    totals = dict.fromkeys(SEVERITY_GLYPHS, 0)
    for severity, count in findings:
        totals[severity] += count
    return Text(" ").join(Text(f"{SEVERITY_GLYPHS[name]}{count:,}", name) for name, count in totals.items() if count)
