"""An article's text, made printable, with its claims marked in it."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

from rich.text import Text

from tracestore.replay.claims import identity, tally
from tracestore.tui.blocks import LONGEST_TEXT, PIECE
from tracestore.util.cancel import paced
from tracestore.util.excerpts import pieces
from tracestore.util.text import counted, printable

if TYPE_CHECKING:
    from tracestore.analysis.articles.model import Story, Traced

SUPPORT_STYLES = {"good": "good", "weak": "warning", "none": "error"}
_HEADING = re.compile(r"^#{1,6} .*", re.MULTILINE)


class Marked(NamedTuple):
    start: int  # In `MarkedText.text`.
    end: int
    traced: Traced
    story: Story
    number: int  # From 1. A claim that its story repeats has one number, as `why` lists it once.


class MarkedText:
    """Judges the claims of these neighbouring stories, so make it in the background."""

    def __init__(self, stories: Sequence[Story]) -> None:
        self.stories = stories
        whole, offset = "".join(story.text for story in stories), stories[0].start
        start, end = len(whole) - len(whole.lstrip()), min(len(whole.rstrip()), LONGEST_TEXT)
        spans = [
            (max(start, traced.claim.at - offset), min(end, traced.claim.end - offset), traced, story)
            for story in stories
            if story.start - offset < end
            for traced in story.claims
            if traced.claim.at - offset < end
        ]
        faults = {at: traced for at, _, traced, _ in spans if traced.is_fault}
        # Escapes and glyphs make the text longer, so it is put together piece by piece, between the claims' edges.
        moved, shown = {start: 0}, []
        for left, right in pairwise(sorted({start, max(start, end), *(edge for span in spans for edge in span[:2])})):
            shown.append("✗" * (left in faults) + printable(whole[left:right]).replace("\t", "    "))
            moved[right] = moved[left] + len(shown[-1])
        if rest := len(whole[LONGEST_TEXT:].rstrip()):
            shown.append(f"\n… {counted(rest, 'more character')}. `tracestore why` lists their claims.")
        self.text = "".join(shown)
        self.claims: list[Marked] = []
        numbered: dict[object, tuple[int, Traced]] = {}
        for left, right, traced, story in spans:
            number = numbered.setdefault((story, identity(traced)), (len(numbered) + 1, traced))[0]
            self.claims.append(Marked(moved[left], moved[right], traced, story, number))
        self.total, self.counts = len(numbered), tally(traced for _, traced in numbered.values())
        self._longest = max((claim.end - claim.start for claim in self.claims), default=0)
        self._headings = [found.span() for found in _HEADING.finditer(self.text)]
        for claim in paced(self.claims):
            if claim.traced.is_fault:
                _ = claim.traced.first, claim.traced.sightings  # Else a key would wait for them.

    def styled(self, start: int, end: int, current: Marked | None = None) -> Text:
        """A part of the text."""
        text = Text(self.text[start:end])

        def stylize(style: str, left: int, right: int) -> None:
            if right > start:
                text.stylize(style, max(0, left - start), right - start)

        if at := bisect_left(self._headings, (end, 0)):
            stylize("bold", *self._headings[at - 1])
        for index in self.claims_in(start, end):
            left, right, traced, *_ = self.claims[index]
            stylize(SUPPORT_STYLES[traced.support], left, right)
            stylize("bold underline" if traced.is_fault else "underline", left, right)
        if current and current.start < end:
            stylize(SUPPORT_STYLES[current.traced.support], current.start, current.end)
            stylize("bold reverse not underline", current.start, current.end)
        return text

    def claims_in(self, start: int, end: int) -> list[int]:
        """Those that reach into a part of the text. One that holds another comes before it."""
        first, last = (
            bisect_left(self.claims, at, key=lambda claim: claim.start) for at in (start - self._longest, end)
        )
        found = (index for index in range(first, last) if self.claims[index].end > start)
        return sorted(found, key=lambda index: (self.claims[index].start, -self.claims[index].end))

    def lines(self) -> Iterator[tuple[int, str]]:
        """Each with its place in the text."""
        at = 0
        for line in self.text.split("\n"):
            yield at, line
            at += len(line) + 1

    def blocks(self) -> Iterator[Text]:
        for at, line in self.lines():
            for piece in pieces(line, PIECE):
                yield self.styled(at, at + len(piece))
                at += len(piece)
