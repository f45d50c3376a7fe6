"""Marks, notes and tags, which both screens offer."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal

from rich.text import Text

from tracestore.errors import TracestoreError
from tracestore.model import Finding
from tracestore.store import Store
from tracestore.tui.blocks import REVIEWS, finding_label
from tracestore.tui.look import plain
from tracestore.tui.screen import BaseScreen, key

ANNOTATING_KEYS = [
    key("v", "mark('confirmed')", "Mark the finding as confirmed, or take that back"),
    key("x", "mark('false-alarm')", "Mark the finding as a false alarm, or take that back"),
    key("a", "note", "Add a note"),
    key("t", "tag", "Tag the session"),
]


class AnnotatingScreen(BaseScreen):
    def __init__(self, store: Store) -> None:
        super().__init__()
        self.store = store
        self._writes = 0

    def subject(self) -> tuple[str, str | None, Sequence[Finding]] | None:
        """The session under the cursor, the step's key if a step is, and the findings there."""
        raise NotImplementedError

    def ask(self, title: str, hint: str, answered: Callable[[str], object], value: str = "") -> None:
        """The question stays open, with the error shown, if `answered` raises TracestoreError."""
        from tracestore.tui.dialogs import Question

        def accept(question: Question, text: str) -> None:
            answered(text)
            question.close()

        self.app.push_screen(Question(title, hint, accept, value))

    def choose(self, title: str, rows: Sequence[Text], chosen: Callable[[int], None], cursor: int = 0) -> None:
        from tracestore.tui.dialogs import Choice

        choice = Choice(title, lambda index, _: rows[index], len(rows), cursor)
        self.app.push_screen(choice, lambda index: None if index is None else chosen(index))

    def action_mark(self, review: Literal["confirmed", "false-alarm"]) -> None:
        if (subject := self._kept_subject()) is None:
            return
        findings = subject[2]

        def mark(index: int) -> None:
            from tracestore.store import notes

            finding = findings[index]
            verdict = None if finding.review == review else review
            said = f"Marked {finding.rule}: {REVIEWS[review]}." if verdict else f"Took back the mark on {finding.rule}."
            self._write(partial(notes.review, self.store, finding, verdict), said)

        if len(findings) > 1:
            rows = [Text.assemble(finding_label(f), plain(f"  step {f.step}: {f.message}")) for f in findings]
            self.choose(f"Mark as {REVIEWS[review]}", rows, mark)
        elif findings:
            mark(0)
        else:
            self.say("There is no finding here.")

    def action_note(self) -> None:
        if (subject := self._kept_subject()) is None:
            return

        def add(text: str) -> None:
            from tracestore.store import notes

            if text:
                self._write(partial(notes.note, self.store, subject[0], text, subject[1]), "Saved the note.")

        self.ask(f"Note on this {'step' if subject[1] else 'session'}", "It is kept in the store's log.", add)

    def action_tag(self) -> None:
        if (subject := self._kept_subject()) is None:
            return

        def add(text: str) -> None:
            from tracestore.store import notes

            name, equals, value = (part.strip() for part in text.partition("="))
            if not (name and equals):
                raise TracestoreError("A tag is written KEY=VALUE.", "For example: topic=markets")
            self._write(partial(notes.tag, self.store, subject[0], name, value), f"Tagged {name}={value}.")

        self.ask("Tag this session", "KEY=VALUE, for example: topic=markets", add)

    def _kept_subject(self) -> tuple[str, str | None, Sequence[Finding]] | None:
        subject = self.subject()
        if subject is not None and self.store.is_temporary:
            advice = "Run `tracestore ingest PATH`, then `tracestore tui`."
            self.say(f"This store is a throwaway one, so a mark, note or tag would be lost. {advice}", warning=True)
            return None
        return subject

    def _write(self, write: Callable[[], None], said: str) -> None:
        def written(_: None) -> None:
            self.say(said)
            self.store_changed()

        # A group of its own, since a job that waits in a group can be replaced by a later one.
        self._writes += 1
        self.in_background(f"write {self._writes}", write, written)
