"""An article beside its sources, claim by claim."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from itertools import dropwhile
from typing import Any, ClassVar, NamedTuple

from rich.text import Text
from textual.app import App, ComposeResult
from textual.binding import BindingType

from tracestore.analysis.articles.model import Passage
from tracestore.analysis.sightings import Sighting
from tracestore.model import Step
from tracestore.replay.breakpoints import next_stop
from tracestore.replay.claims import failed_fetch
from tracestore.tui.article_pane import ArticlePane
from tracestore.tui.claim_view import claim_blocks, page_blocks, tally
from tracestore.tui.hints import Hints
from tracestore.tui.look import plain
from tracestore.tui.marked_text import Marked, MarkedText
from tracestore.tui.pager import Block, Pager
from tracestore.tui.screen import TYPING, BaseScreen, Panes, TitleBar, key, pane
from tracestore.util.text import one_line

CLAIM_KEYS = [
    key("right,l", "claim(1)", "Next claim", "claim", "←→"),
    key("left,h", "claim(-1)", "Previous claim"),
    key("e", "fault(False)", "Next fault", "fault"),
    key("E", "fault(True)", "Previous fault"),
    key("J", "scroll_source(0.5)", "Scroll the source down"),
    key("K", "scroll_source(-0.5)", "Scroll the source up"),
]


class ClaimsScreen(BaseScreen):
    """The two panes, and the keys that move among claims. A subclass says what is told of one."""

    AUTO_FOCUS = "#article"
    DEFAULT_CSS = """
    ClaimsScreen Panes { layout: horizontal; }
    ClaimsScreen .pane { width: 1fr; height: 1fr; }
    """
    LEGEND = (
        Text.assemble(
            ("borne out", "good"),
            "  ",
            ("only in a snippet, or cannot be checked", "warning"),
            "  ",
            ("✗fault", "error"),
        ),
    )

    def __init__(self) -> None:
        super().__init__()
        self.title_bar, self.article, self.source = TitleBar(), ArticlePane(), Pager(id="source")
        self.marked: MarkedText | None = None
        self.cursor = 0
        self.counts = Text()
        self._faults: list[int] = []

    @property
    def claim(self) -> Marked | None:
        return self.marked.claims[self.cursor] if self.marked and self.marked.claims else None

    def compose(self) -> ComposeResult:
        yield self.title_bar
        self.article.border_title, self.source.border_title = "Article", "Source"
        yield Panes(pane(self.article), pane(self.source))
        yield Hints()

    def about(self, claim: Marked | None) -> Iterator[Block]:
        """What comes before the story's pages."""
        raise NotImplementedError

    def show_title(self) -> None:
        raise NotImplementedError

    def show(self, marked: MarkedText, cursor: int | None = None) -> None:
        """By default at the first fault."""
        self.marked, self.counts = marked, tally(marked)
        self._faults = [index for index, claim in enumerate(marked.claims) if claim.traced.is_fault]
        self.select(next(iter(self._faults), 0) if cursor is None else cursor)

    def select(self, cursor: int) -> None:
        if self.marked:
            self.cursor = cursor
            self.article.show(self.marked, self.claim)
            self.source.show(partial(self._document, self.marked, self.claim))
            self.show_title()

    def on_article_pane_clicked(self, message: ArticlePane.Clicked) -> None:
        self.select(message.index)

    def action_claim(self, step: int) -> None:
        if self.marked and 0 <= self.cursor + step < len(self.marked.claims):
            self.select(self.cursor + step)

    def action_fault(self, backwards: bool) -> None:
        if (stop := next_stop(self._faults, self.cursor, backwards)) is not None:
            self.select(stop)
        else:
            self.say(
                f"No {'earlier' if backwards else 'later'} fault." if self._faults else "No claim here is a fault."
            )

    def action_scroll_source(self, pages: float) -> None:
        self.source.action_page(pages)

    def _document(self, marked: MarkedText, claim: Marked | None, width: int) -> Iterator[Block]:
        def blocks() -> Iterator[Block]:
            yield from self.about(claim)
            for story in [claim.story] if claim else marked.stories:
                yield from page_blocks(story, claim.traced.source if claim else None)

        return dropwhile(lambda block: isinstance(block, Text) and not block, blocks())


class Opening(NamedTuple):
    name: str  # The session's.
    step: Step
    marked: MarkedText
    cursor: int | None
    visit: Callable[[Sighting, int], None]  # Given the place to go to and the cursor, it closes the screen.


def open_article(app: App[Any], opening: Opening) -> None:
    """The app keeps one such screen, since making one takes several frames and users go back and forth."""
    if app.is_screen_installed("article"):
        app.get_screen("article", ArticleScreen).open(opening)
    else:
        app.install_screen(ArticleScreen(opening), "article")
    app.push_screen("article")


class ArticleScreen(ClaimsScreen):
    """The article of one step of a session."""

    BINDINGS: ClassVar[list[BindingType]] = [
        *CLAIM_KEYS,
        key("enter", "first", "Go to the step where the claim first appeared", "first appearance"),
        key("s", "source", "Go to the step of its source", "source"),
        key("escape,backspace,w", "app.pop_screen", "Back to the steps", "back"),
    ]

    def __init__(self, opening: Opening) -> None:
        super().__init__()
        self._opening = opening

    def on_mount(self) -> None:
        self.open(self._opening)

    def open(self, opening: Opening) -> None:
        self._opening = opening
        self.show(opening.marked, opening.cursor)

    def about(self, claim: Marked | None) -> Iterator[Block]:
        return claim_blocks(claim.traced, self._opening.step.n) if claim else iter(())

    def show_title(self) -> None:
        name, step, marked, *_ = self._opening
        place = plain(f"  step {step.n:,}: {one_line(step.tool or step.kind)}", "muted")
        position = f"  claim {marked.claims[self.cursor].number:,}/{marked.total:,}"
        self.title_bar.show(Text.assemble((one_line(name, 20), "bold"), place), self.counts + position)

    def action_first(self) -> None:
        if claim := self.claim:
            TYPING.let_work_run()
            self.in_background("first", lambda: claim.traced.first, self._leave_for)

    def action_source(self) -> None:
        if claim := self.claim:
            self._leave_for(claim.traced.source or failed_fetch(claim.traced))

    def _leave_for(self, place: Passage | Sighting | None) -> None:
        if place is None:
            self.say("It has no source in this session.")
        elif self.is_active:
            self._opening.visit(place.sighting() if isinstance(place, Passage) else place, self.cursor)
