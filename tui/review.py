"""The review screen: one story at a time beside its sources, with nothing that tells its arm."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import ClassVar

from rich.text import Text
from textual.binding import BindingType

from tracestore.errors import TracestoreError
from tracestore.log.marks import Mark, Verdict
from tracestore.replay.review import Entry, Review
from tracestore.tui.article import CLAIM_KEYS, ClaimsScreen
from tracestore.tui.blocks import prose
from tracestore.tui.claim_view import blind_claim_blocks
from tracestore.tui.dialogs import Question
from tracestore.tui.marked_text import Marked, MarkedText
from tracestore.tui.pager import Block
from tracestore.tui.screen import TYPING, key
from tracestore.util.text import one_line

_STYLES = {"right": "good", "wrong": "error", "duplicate": "warning"}


class ReviewScreen(ClaimsScreen):
    BINDINGS: ClassVar[list[BindingType]] = [
        key("r", "mark('right')", "Mark the story as right, and go on", "right"),
        key("w", "mark('wrong')", "Mark it as wrong, and go on", "wrong"),
        key("d", "mark('duplicate')", "Mark it as a duplicate, and go on", "duplicate"),
        key("u", "undo", "Take back its mark, or else the last one"),
        key("a", "note", "Add or change its note", "note"),
        key("n", "skip", "Next story, leaving this one as it is", "skip"),
        key("N,backspace", "back", "The story that was shown before this one", "back", "N"),
        *CLAIM_KEYS,
    ]

    def __init__(self, review: Review) -> None:
        super().__init__()
        self._review = review
        self._index = review.next_unmarked() or 0
        self._shown: Entry | None = None  # None while the next is being judged, so that no key marks a story unseen.
        self._seen: list[int] = []
        self._marked: list[int] = []
        self._judged: dict[Entry, MarkedText] = {}

    def on_mount(self) -> None:
        self._go(self._index)
        self.preload("eventsourcing.sqlite")

    def about(self, claim: Marked | None) -> Iterator[Block]:
        if entry := self._shown:
            if entry.mark.note:
                yield from prose(entry.mark.note, bullet=Text("✎ ", "accent"))
            if entry.earlier is not None:
                said = f"The same agent used this page before, for “{one_line(entry.earlier, 30)}”"
                yield from prose(said, "warning", Text("▲ ", "warning"))
            if entry.is_stale:
                yield from prose("Told as new, but its page was old by then", "warning", Text("▲ ", "warning"))
        if claim:
            yield Text()
            yield from blind_claim_blocks(claim.traced)

    def show_title(self) -> None:
        review = self._review
        verdict, total = review.entries[self._index].mark.verdict, len(review.entries)
        parts = [
            Text(f"story {self._index + 1:,}/{total:,}", "bold"),
            Text.assemble((f" {verdict} ", "reverse"), style=_STYLES[verdict]) if verdict else None,
            self.counts,
        ]
        left = Text("  ").join(filter(None, parts))
        self.title_bar.show(left, Text(f"{review.marked:,} marked", "good" if review.marked == total else "muted"))

    def action_mark(self, verdict: Verdict) -> None:
        if self._shown is None or not self._set_verdict(self._index, verdict):
            return
        if (following := self._review.next_unmarked(self._index)) is not None:
            self._go_on(following)
        else:
            self.say("Every story is marked. n and N go through them again, and q quits.")

    def action_undo(self) -> None:
        """Marking moves on, so the mark that was a slip is seldom on the story in view."""
        has_mark = self._review.entries[self._index].mark.verdict
        index = self._marked[-1] if self._marked and not has_mark else self._index
        if self._set_verdict(index, None) and index != self._index:
            self._go_on(index)

    def _set_verdict(self, index: int, verdict: Verdict | None) -> bool:
        entry = self._review.entries[index]
        try:
            # Not in the background: a mark must be in the log before the next key, which may be `q`.
            self._review.set_mark(entry, entry.mark._replace(verdict=verdict))
        except TracestoreError as error:
            self.complain(error)
            return False
        self._marked = [other for other in self._marked if other != index] + [index] * bool(verdict)
        self.show_title()
        return True

    def action_note(self) -> None:
        def keep(entry: Entry, question: Question, text: str) -> None:
            self._review.set_mark(entry, Mark(entry.mark.verdict, text))
            question.close()
            self.select(self.cursor)

        if entry := self._shown:
            hint = "It is kept in the store's log, with the mark."
            self.app.push_screen(Question("Note on this story", hint, partial(keep, entry), entry.mark.note))

    def action_skip(self) -> None:
        self._go_on((self._index + 1) % len(self._review.entries))

    def action_back(self) -> None:
        self._go(self._seen.pop() if self._seen else (self._index - 1) % len(self._review.entries))

    def _go_on(self, index: int) -> None:
        self._seen.append(self._index)
        self._go(index)

    def _go(self, index: int) -> None:
        self._index, self._shown = index, None
        entry = self._review.entries[index]
        if entry in self._judged:
            self._show_entry(entry, self._judged[entry])
        else:
            TYPING.let_work_run()
            self.in_background("judge", partial(self._judge, entry), partial(self._show_entry, entry))

    def _judge(self, entry: Entry) -> MarkedText:
        if entry not in self._judged:
            self._judged[entry] = MarkedText([entry.told.story])
        return self._judged[entry]

    def _show_entry(self, entry: Entry, marked: MarkedText) -> None:
        if entry is self._review.entries[self._index]:
            self._shown = entry
            self.show(marked)
            if (following := self._review.next_unmarked(self._index)) is not None:
                self.in_background("judge", partial(self._judge, self._review.entries[following]), id)
