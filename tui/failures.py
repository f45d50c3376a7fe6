"""The first screen: what fails most, in which sessions, and a preview of the one under the cursor."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, ClassVar

from rich.cells import cell_len
from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.timer import Timer
from textual.widgets import Input

from tracestore.errors import TracestoreError
from tracestore.model import Finding
from tracestore.replay.overview import ORDERS, Overview, tag_list
from tracestore.replay.paged_session import Outline
from tracestore.store import Store
from tracestore.tui.annotating import ANNOTATING_KEYS, AnnotatingScreen
from tracestore.tui.blocks import finding_blocks, heading, prose
from tracestore.tui.hints import Hints
from tracestore.tui.look import SEVERITY_GLYPHS, fitted, plain, severity_counts
from tracestore.tui.pager import Block, Hanging, Pager
from tracestore.tui.rows import RowList
from tracestore.tui.screen import Panes, TitleBar, key, pane
from tracestore.tui.timeline import step_row
from tracestore.util.text import counted, one_line
from tracestore.views.lookups import Heading

if TYPE_CHECKING:
    from tracestore.store.search import Match

_TYPING_PAUSE = 0.25
_MOST_FINDINGS = 200
_STEPS_SHOWN = 24
_EMPTY = (
    ("tracestore ingest PATH", "reads your agent's logs: a file or a folder"),
    ("tracestore tui PATH", "opens a log without storing it"),
    ("tracestore demo", "shows scripted sample logs"),
)


class FailuresScreen(AnnotatingScreen):
    AUTO_FOCUS = "#sessions"
    LEGEND = (Text("  ").join(Text(f"{glyph} {severity}", severity) for severity, glyph in SEVERITY_GLYPHS.items()),)
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "open", "open", tooltip="Open the session at its finding", priority=True),
        key("right,l", "rule(1)", "Next rule", "rule", "←→"),
        key("left,h", "rule(-1)", "Previous rule"),
        key("slash", "search", "Search names, tags and the text of steps, as you type", "search"),
        key("s", "sort", "Sort by the next order: " + ", ".join(ORDERS), "sort"),
        key("y", "copy", "Copy the session's id"),
        *ANNOTATING_KEYS,
        key("escape", "clear", "Clear the search and the rule", "clear"),
        Binding("down", "move(1)", show=False),
        Binding("up", "move(-1)", show=False),
    ]

    def __init__(self, store: Store, session: str | None = None) -> None:
        super().__init__(store)
        self._overview = Overview(store)
        self._opens_on = session
        self._rule: str | None = None
        self._order = ORDERS[0]
        self._listed: list[Heading] = []
        self._matches: dict[str, Match] = {}
        self._searching: Timer | None = None
        self._name_width = 0
        self._title, self._preview = TitleBar(), Pager(id="preview")
        self._rules, self._sessions = RowList(self._rule_row, id="rules"), RowList(self._session_row, id="sessions")
        self._box = Input(placeholder="a name, KEY=VALUE, or any text in a step", compact=True, id="search")

    def compose(self) -> ComposeResult:
        yield self._title
        self._rules.border_title = "What fails"
        self._box.display = False
        lists = Panes(pane(self._rules), self._box, pane(self._sessions), id="lists")
        yield Panes(lists, pane(self._preview), id="panes")
        yield Hints()

    def on_mount(self) -> None:
        self._show_overview(self._overview, self._opens_on)
        self.preload("tracestore.tui.replay", "tracestore.views.assemble", "tracestore.tui.dialogs", "rich.markdown")

    def store_changed(self) -> None:
        self.in_background("overview", partial(Overview, self.store), self._show_overview)

    def subject(self) -> tuple[str, str | None, Sequence[Finding]] | None:
        if (session := self._current()) is None:
            return None
        findings = self.store.read.findings(session.id)
        return session.id, None, [finding for finding in findings if self._rule in (None, finding.rule)]

    @on(RowList.Moved, "#rules")
    def _rule_moved(self) -> None:
        self._rule = self._overview.failures[self._rules.cursor - 1].rule if self._rules.cursor else None
        self._show_sessions()

    @on(RowList.Moved, "#sessions")
    def _show_preview(self, _: object = None, keep_place: bool = False) -> None:
        session = self._current()
        self._preview.border_title = "Preview" if self._overview.sessions else "Nothing here yet"
        self._preview.show(partial(self._describe, session) if session else self._advise, keep_place)

    @on(RowList.Chosen)
    def action_open(self) -> None:
        from tracestore.tui.replay import ReplayScreen
        from tracestore.tui.session import Pointer

        self._sessions.focus()
        if (session := self._current()) is None:
            return
        try:
            outline = Outline(self.store, session.id)
        except TracestoreError as error:
            self.complain(error)
            return
        match = self._match(session)
        pointer = Pointer(match.step, self._box.value.strip(), match.snippet) if match else None
        n = pointer.n if pointer else outline.opening_step(self._rule)
        self.app.push_screen(ReplayScreen(self.store, outline, n, pointer))

    def action_move(self, rows: int) -> None:
        self._sessions.action_move(rows)

    def action_rule(self, rows: int) -> None:
        self._rules.action_move(rows)

    def action_sort(self) -> None:
        self._order = ORDERS[(ORDERS.index(self._order) + 1) % len(ORDERS)]
        self._show_sessions()

    def action_copy(self) -> None:
        if session := self._current():
            self.copy(session.id, "the session's id")

    def action_search(self) -> None:
        self._box.display = True
        self._box.focus()
        # Else the first letter would wait for them.
        self.call_after_refresh(self.in_background, "labels", lambda: self._overview.labels, id)

    def action_clear(self) -> None:
        if self._box.has_focus and self._box.value:
            self._sessions.focus()
        elif self._box.display:
            self._box.value, self._box.display = "", False
            self._sessions.focus()
        else:
            self._rules.move_to(0)

    def on_input_changed(self) -> None:
        text = self._box.value.strip()
        if self._searching:
            self._searching.stop()
        self._matches = {}
        work = partial(self.in_background, "search", partial(self._scan, text), partial(self._found, text))
        self._searching = self.set_timer(_TYPING_PAUSE, work) if text else None
        self._preview.lit = re.compile(re.escape(text), re.IGNORECASE) if text else None
        self._show_sessions()

    @property
    def busy(self) -> bool:
        return super().busy or self._searching is not None

    def _scan(self, text: str) -> dict[str, Match]:
        from tracestore.store.search import search

        return {match.session: match for match in reversed(list(search(self.store, text)))}

    def _found(self, text: str, matches: dict[str, Match]) -> None:
        if text == self._box.value.strip():
            current = self._current()
            self._matches, self._searching = matches, None
            self._show_sessions(current.id if current else None)

    def _match(self, session: Heading) -> Match | None:
        """Where the search found its text, unless the session is listed for its name or tags."""
        match = self._matches.get(session.id)
        return None if match and self._box.value.strip().casefold() in self._overview.labels[session.id] else match

    def _current(self) -> Heading | None:
        return self._listed[self._sessions.cursor] if self._listed else None

    def _show_overview(self, overview: Overview, session: str | None = None) -> None:
        current, self._overview = self._current(), overview
        rules = [None, *(failure.rule for failure in overview.failures)]
        self._rule = self._rule if self._rule in rules else None
        self._rules.styles.height = len(rules) + 2
        self._rules.set_rows(len(rules), rules.index(self._rule))
        self.set_class(not overview.sessions, "-empty")
        counts = severity_counts((failure.severity, failure.findings) for failure in overview.failures)
        about = f"{counted(len(overview.sessions), 'session')}, {overview.failing:,} with findings"
        self._title.show(Text.assemble(("tracestore  ", "bold"), (about, "muted")), counts)
        self._show_sessions(session or (current.id if current else None))

    def _show_sessions(self, stay_on: str | None = None) -> None:
        self._listed = listed = self._overview.select(self._rule, self._box.value, self._order, self._matches)
        self._name_width = max((cell_len(_short_name(session)) for session in listed[:500]), default=0)
        cursor = next((at for at, session in enumerate(listed) if session.id == stay_on), None) if stay_on else 0
        self._sessions.set_rows(len(listed), cursor)
        self._sessions.border_title = counted(len(listed), "session") + " · searching…" * bool(self._searching)
        self._sessions.border_subtitle = f"by {self._order}" if self._order == "name" else f"{self._order} first"
        self._show_preview(keep_place=stay_on is not None)

    def _rule_row(self, index: int, width: int) -> Text:
        overview = self._overview
        if index == 0:
            name = "all sessions" if overview.failures else "no rule found anything"
            return Text.assemble("  ", fitted(name, width - 19), (f"{len(overview.sessions):>7,} sessions", "muted"))
        failure = overview.failures[index - 1]
        sessions = len(failure.sessions)
        bar = "■" * -(-10 * sessions // max(len(other.sessions) for other in overview.failures))
        return Text.assemble(
            (f"{SEVERITY_GLYPHS[failure.severity]} ", failure.severity),
            fitted(failure.rule, width - 39),
            (f" {bar:<10}", failure.severity),
            f"{failure.findings:>6,} in",
            (f"{sessions:>7,} session{'s' * (sessions != 1)}", "muted"),
        )

    def _session_row(self, index: int, width: int) -> Text:
        session = self._listed[index]
        counts = severity_counts((f.severity, f.sessions[session.id]) for f in self._overview.failures_of(session.id))
        counts.truncate(9, pad=True)
        name = fitted(_short_name(session), min(self._name_width, max(23, width // 4)))
        title = "↳ " * bool(session.parent) + (self._overview.titles[session.id] or session.name)
        figures = f" {(session.started or '')[:10]:<10}" * (width >= 90)
        if self._order == "most tokens":
            figures += f" {session.tokens:>9,} tokens" if session.tokens is not None else f" {'-':>9} tokens"
        else:
            figures += f" {session.length:>4,} step{'s' if session.length != 1 else ' '}"
        room = width - counts.cell_len - cell_len(name) - len(figures) - 3
        return Text.assemble(counts, fitted(title, room), "  ", (name, "accent"), (figures, "muted"))

    def _describe(self, session: Heading, width: int) -> Iterator[Block]:
        try:
            outline = Outline(self.store, session.id)
        except TracestoreError as error:
            yield plain(error.message, "error")
            return
        if match := self._match(session):
            yield Hanging(Text(f"step {match.step}  ", "accent"), plain(match.snippet))
        findings = sorted(outline.all_findings(), key=lambda finding: finding.rule != self._rule)
        for finding in findings[:_MOST_FINDINGS]:
            yield from finding_blocks(finding, f"  step {finding.step}")
        if len(findings) > _MOST_FINDINGS:
            yield Text(f"… {len(findings) - _MOST_FINDINGS:,} more", "muted")
        if not findings:
            yield Text("No findings.", "good")
        for note in (note for notes in outline.notes.values() for note in notes):
            yield from prose(note, bullet=Text("✎ ", "accent"))
        yield from heading("Session")
        yield from prose(session.name, "bold")
        yield from prose(session.title or "")
        about = [
            session.format,
            session.started and session.started[:16].replace("T", " ") + " UTC",
            counted(session.length, "step"),
            session.tokens is not None and counted(session.tokens, "token"),
            outline.parent_name and f"a subagent of {outline.parent_name}",
            *tag_list(session),
        ]
        yield from prose(" · ".join(part for part in about if part), "muted")
        if unchecked := dict.fromkeys(f"{entry.rule}: {entry.reason}" for entry in outline.unchecked()):
            yield from heading("Could not be checked")
            yield from (Hanging(Text("? ", "muted"), plain(one_line(entry, 300), "muted")) for entry in unchecked)
        first = max(1, min(outline.opening_step(self._rule) - _STEPS_SHOWN // 2, outline.length - _STEPS_SHOWN + 1))
        last = min(outline.length, first + _STEPS_SHOWN - 1)
        yield from heading("Steps", f"{first:,} to {last:,}" if outline.length > _STEPS_SHOWN else "")
        yield from (step_row(outline, n, width) for n in range(first, last + 1))

    def _advise(self, width: int) -> Iterator[Block]:
        if self._overview.sessions:
            yield Text("Searching the steps…" if self._searching else "No session matches. Esc clears.", "muted")
            return
        yield Text("This store holds no sessions. To get some, run one of these:")
        yield Text()
        yield from (Hanging(Text(f"  {command:<24}", "accent"), Text(does)) for command, does in _EMPTY)
        if not self.store.is_temporary:
            yield Text()
            yield Text("What another terminal ingests appears here at once.", "muted")


def _short_name(session: Heading) -> str:
    """The start of a UUID is enough to name a session."""
    return session.name[:8] if re.fullmatch(r"[0-9a-f-]{32,}", session.name) else session.name
