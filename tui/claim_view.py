"""What stands beside an article: one claim's verdict, its source's passage, and the story's pages."""

from __future__ import annotations

from collections.abc import Iterator

from rich.text import Text

from tracestore.analysis.articles.model import Passage, Story, Traced
from tracestore.replay import claims as words
from tracestore.tui.blocks import heading, prose
from tracestore.tui.look import plain
from tracestore.tui.marked_text import SUPPORT_STYLES, MarkedText
from tracestore.tui.pager import Block, Hanging
from tracestore.util.text import one_line


def tally(marked: MarkedText) -> Text:
    return Text("  ").join(Text(said, SUPPORT_STYLES[support]) for support, said in marked.counts)


def claim_blocks(traced: Traced, step: int) -> Iterator[Block]:
    """`step` is that of the article."""
    yield from _verdict(traced)
    if seen := words.failed_fetch(traced):
        yield Text(f"  {words.step_of(seen)}", "muted")
    if source := traced.source:
        yield from _source(traced, source)
        yield plain(f"  {words.place_of(source)}", "muted")
    if traced.is_fault and (first := traced.first):
        said = words.first_appearance(traced, first, step)
        yield Text()
        yield Text(said[0].upper() + said[1:], "bold")
        if first.step != step:
            yield _quoted(first, "error")


def blind_claim_blocks(traced: Traced) -> Iterator[Block]:
    """With nothing of how the agent worked: no step, no stage, and no words of a prompt or a tool."""
    yield from _verdict(traced)
    if traced.source and traced.source.url:
        yield from _source(traced, traced.source)
    elif traced.source:
        yield Text("  by what the agent was given, not by a page", "muted")


def page_blocks(story: Story, source: Passage | None) -> Iterator[Block]:
    """The page that has `source` comes first."""
    for page in sorted(story.pages, key=lambda page: not (source and page.url == source.url)):
        remarks = page.published and f"dated {page.published}", page.partial and "in the log only in part"
        yield from heading("The page" if page.cited else "A page that it does not cite")
        yield from prose(page.url, "link")
        if page.title:
            yield from prose(page.title, "bold")
        if any(remarks):
            yield Text(" · ".join(remark for remark in remarks if remark), "muted")
        yield from prose(page.text)
    if not story.pages and not story.is_frame:
        yield Text()
        yield Text("It rests on no page that was read.", "warning")


def _verdict(traced: Traced) -> Iterator[Block]:
    style = SUPPORT_STYLES[traced.support]
    said = Text.assemble((one_line(traced.claim.text, 60), "bold"), "  ", (words.verdict_of(traced), style))
    yield Hanging(Text(f"{words.GLYPHS[traced.support]} ", style), said)
    if traced.reason:
        yield Hanging(Text("  "), plain(traced.reason, "muted"))


def _source(traced: Traced, source: Passage) -> Iterator[Block]:
    if traced.claim.kind != "url":
        yield Text()
        yield plain(words.source_says(traced, source), "bold")
        yield _quoted(source, "good")


def _quoted(passage: Passage, style: str) -> Block:
    value = plain(passage.value, style)
    value.stylize("bold reverse")
    before, after = passage.sentence[: passage.start], passage.sentence[passage.end :]
    return Hanging(Text("┃ ", style), Text.assemble(plain(before), value, plain(after)), repeat=True)
