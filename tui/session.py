"""A session's three panes, kept in step with the cursor and the store. The debugger's keys are in replay.py."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import dropwhile
from typing import NamedTuple

from rich.text import Text
from textual.app import ComposeResult
from textual.content import Content

from tracestore.errors import TracestoreError
from tracestore.model import Finding, Step
from tracestore.replay.paged_session import Outline
from tracestore.replay.state import Replay
from tracestore.store import Store
from tracestore.tui.annotating import AnnotatingScreen
from tracestore.tui.blocks import finding_blocks, prose
from tracestore.tui.coding_view import tests_blocks
from tracestore.tui.hints import Hints
from tracestore.tui.look import KIND_GLYPHS, plain, severity_counts
from tracestore.tui.marked_text import MarkedText
from tracestore.tui.pager import Block, Hanging, Pager
from tracestore.tui.payloads import raw_json
from tracestore.tui.screen import TYPING, Panes, TitleBar, pane
from tracestore.tui.state_view import state_blocks
from tracestore.tui.step_view import closing_blocks, step_blocks
from tracestore.tui.timeline import Timeline
from tracestore.util.cancel import paced_by
from tracestore.util.text import one_line


class Pointer(NamedTuple):
    """Words to light up in a step, and the line that says why."""

    n: int
    words: str
    remark: str


class SessionScreen(AnnotatingScreen):
    """Opens on what the views hold. The whole session, which the state needs, follows from the background."""

    AUTO_FOCUS = "#timeline"

    def __init__(self, store: Store, outline: Outline, n: int, pointer: Pointer | None = None) -> None:
        super().__init__(store)
        self.outline = outline
        self.replay: Replay | None = None
        self.pointer = pointer
        self.sought = ""
        self.shows_raw = False
        self.timeline = Timeline(outline, n, self.show_step)
        self.detail, self.state = Pager(id="detail"), Pager(id="state")
        self._title = TitleBar()
        self._step: Step | None = None
        self._marked: tuple[Step, MarkedText] | None = None
        self._waiting: tuple[Step, Callable[[Step, MarkedText], object]] | None = None
        self._priced: Replay | None = None

    @property
    def busy(self) -> bool:
        return super().busy or self.replay is None

    @property
    def n(self) -> int:
        return self.timeline.n

    def compose(self) -> ComposeResult:
        yield self._title
        self.timeline.border_title = "Steps"
        yield Panes(pane(self.timeline), pane(self.detail), pane(self.state), id="panes")
        yield Hints()

    def on_mount(self) -> None:
        # The first step is read at once and the session only after painting, so that the first frame is whole.
        self._read_step(keep_place=False)
        self._show_frame(keep_place=False)
        self.call_after_refresh(self._load)
        self.preload("rich.markdown", "tracestore.tui.dialogs", "tracestore.tui.article")

    def on_unmount(self) -> None:
        # A closed screen waits for the garbage collector, and a long session should not wait with it.
        self.replay = self._priced = self._marked = None

    def subject(self) -> tuple[str, str | None, Sequence[Finding]]:
        line = self.outline.line(self.n)
        return self.outline.id, line.key if line else None, self.outline.findings.get(self.n, ())

    def status(self) -> str:
        """For the title bar: what the debugger is doing."""
        return ""

    def session_changed(self) -> None:
        """Called once a new state of the session is loaded."""

    def store_changed(self) -> None:
        self.in_background("outline", partial(Outline, self.store, self.outline.id), self._show_outline)

    def show_step(self, keep_place: bool = False) -> None:
        self._show_frame(keep_place)
        if self.replay and self.n <= len(self.replay):
            self._show_detail(self.replay.session.steps[self.n - 1], keep_place)
        elif self.outline.length:
            self._read_step(keep_place)
        else:
            self.detail.show(lambda _: [Text("This session has no steps yet.", "muted")])

    def _show_frame(self, keep_place: bool) -> None:
        self.timeline.light_evidence()
        self.show_title()
        self._show_state(keep_place)

    def show_title(self) -> None:
        outline = self.outline
        left = Text.assemble(
            plain(f"{one_line(outline.parent_name, 24)} › " if outline.parent else "", "muted"),
            plain(one_line(outline.name, 40), "bold"),
            plain(f"  {one_line(outline.title or '', 200)}", "muted"),
        )
        counts = severity_counts(outline.severities.items())
        position = Text(f"step {min(self.n, outline.length):,}/{outline.length:,}")
        self._title.show(left, Text("  ").join(filter(None, (plain(self.status(), "accent"), counts, position))))

    def with_article(self, then: Callable[[Step, MarkedText], object]) -> bool:
        """Once the claims of the step under the cursor are judged, unless the cursor moves on. False if it has none."""
        if not (self._step and self._is_writing(self._step)):
            return False
        if self._marked and self._marked[0] is self._step:
            then(*self._marked)
        else:
            TYPING.let_work_run()
            self._waiting = self._step, then
        return True

    def _is_writing(self, step: Step) -> bool:
        trace = self.replay.trace if self.replay else None
        return trace is not None and (trace.is_statement(step) or step.n in trace.saved_prose)

    def _judge(self, step: Step) -> None:
        def pause() -> None:
            self.give_way(step is not self._step)

        if replay := self.replay:
            work = paced_by(pause, lambda: MarkedText(replay.trace.article(step).stories))
            self.in_background("claims", work, partial(self._judged, step))

    def _judged(self, step: Step, marked: MarkedText) -> None:
        if step is self._step:
            self._marked, waiting, self._waiting = (step, marked), self._waiting, None
            if marked.claims:
                self._show_detail(step, keep_place=True)
            if waiting and waiting[0] is step:
                waiting[1](step, marked)

    def _read_step(self, keep_place: bool) -> None:
        """Not in the background: one step is quicker to read than the second repaint would be."""
        try:
            for step in self.store.read.steps(self.outline.id, self.n):
                self._show_detail(step, keep_place)
        except TracestoreError as error:
            self.complain(error)

    def _load(self) -> None:
        def load() -> Replay:
            trace = self.store.read.trace(self.outline.id)
            _ = trace.writings  # Else the first key would wait for it.
            return Replay(trace)

        self.in_background("load", load, self._loaded)

    def _loaded(self, replay: Replay) -> None:
        self.replay = replay
        self.show_step(keep_place=True)
        self.session_changed()
        self.in_background("price", partial(replay.cost, 0), partial(self._show_cost, replay))

    def _show_cost(self, replay: Replay, _: object) -> None:
        self._priced = replay
        self._show_state(keep_place=True)

    def _show_outline(self, outline: Outline) -> None:
        before, self.outline = self.outline, outline
        at_the_end = self.n >= before.length
        self.timeline.show(outline)
        if outline.version != before.version:
            self._load()
        if at_the_end:
            self.timeline.move_to(outline.length)
        if (outline.version, outline.findings, outline.notes) != (before.version, before.findings, before.notes):
            self.show_step(keep_place=True)

    def _show_state(self, keep_place: bool) -> None:
        replay, n = self.replay, self.n
        if replay and n <= len(replay):
            self.state.border_title = f"State after step {n:,}"
            cost = replay.cost(n) if self._priced is replay else None
            self.state.show(partial(state_blocks, replay.at(n), cost), keep_place)
        elif self.state.border_title != "State":  # Once, and not for each key.
            self.state.border_title = "State"
            self.state.show(lambda _: [Text("Reading the session…", "muted")] if self.outline.length else [])

    def _show_detail(self, step: Step, keep_place: bool) -> None:
        self._step = step
        title = [f"{KIND_GLYPHS[step.kind]} {step.kind}", step.tool and one_line(step.tool), self.shows_raw and "raw"]
        self.detail.border_title = Content(" · ".join(part for part in title if part))
        if self._is_writing(step) and not (self._marked and self._marked[0] is step):
            self.call_after_refresh(self._judge, step)
        marked = self._claims_of(step)
        counts = marked.counts if marked else ()
        self.detail.border_subtitle = Content("  ".join(said for _, said in counts))
        if self.shows_raw:
            work = partial(self.store.read.raw_record, self.outline.id, step.n)
            self.in_background("raw", work, partial(self._show_raw, step, keep_place))
            return
        pointer = self.pointer if self.pointer and self.pointer.n == step.n else None
        words = pointer.words if pointer else self.sought
        self.detail.lit = re.compile(re.escape(words), re.IGNORECASE) if words else None
        self.detail.show(partial(self._document, step, pointer), keep_place)

    def _claims_of(self, step: Step) -> MarkedText | None:
        return self._marked[1] if self._marked and self._marked[0] is step and self._marked[1].claims else None

    def _show_raw(self, step: Step, keep_place: bool, record: str | None) -> None:
        def document(_: int) -> Iterator[Block]:
            yield plain(f"{step.path}:{step.line}", "muted")
            yield from raw_json(record or "The log's own record of this step could not be found.")

        if self.shows_raw and step is self._step:
            self.detail.show(document, keep_place)

    def _document(self, step: Step, pointer: Pointer | None, width: int) -> Iterator[Block]:
        return dropwhile(lambda block: isinstance(block, Text) and not block, self._blocks(step, pointer, width))

    def _blocks(self, step: Step, pointer: Pointer | None, width: int) -> Iterator[Block]:
        findings = self.outline.findings.get(step.n, ())
        if pointer:
            yield Hanging(Text("┃ ", "accent"), plain(pointer.remark), repeat=True)
        for finding in findings:
            yield from finding_blocks(finding)
        for note in self.outline.notes.get(step.key, ()):
            yield from prose(note, bullet=Text("✎ ", "accent"))
        for subagent in self.replay.subagents.get(step.n, ()) if self.replay else ():
            said = f"Started a subagent of {len(subagent.steps):,} steps. s steps into it."
            yield Hanging(Text("↳ ", "kind.delegate"), Text(said, "kind.delegate"))
        if (marked := self._claims_of(step)) and any(story.pages for story in marked.stories):
            yield Text()
            yield from marked.blocks()
            if step.kind == "answer":
                yield from closing_blocks(step, findings)
                return
        try:
            yield from tests_blocks(step, self.replay, width)
            yield from step_blocks(step, self.outline.folder, width)
        except TracestoreError as error:
            yield plain(error.message, "error")
        yield from closing_blocks(step, findings)
