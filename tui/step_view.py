"""One step, laid out by its kind."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime

from rich.text import Text

from tracestore.analysis.effects import published_text
from tracestore.analysis.step_text import page_text
from tracestore.classify.payload import strip_wrappers
from tracestore.model import Facts, Finding, Kind, Step
from tracestore.replay import labels
from tracestore.tui.blocks import LONGEST_TEXT, bullets, heading, place, prose
from tracestore.tui.coding_view import denial_blocks, work_blocks
from tracestore.tui.look import plain
from tracestore.tui.pager import Block, Hanging
from tracestore.tui.payloads import data, markdown

VERDICT_STYLES = {"PASS": "good", "REJECT": "error"}


def step_blocks(step: Step, folder: str = "", width: int = 80) -> Iterator[Block]:
    """Every section starts with a blank line, the first included."""
    if step.facts.not_run == "denied":
        yield from denial_blocks(step)
    elif step.outcome in ("pending", "cancelled", "error") and step.facts.tests != "failed":
        said = {"pending": "… no result is logged yet", "cancelled": "✗ cancelled", "error": "✗ the call failed"}
        yield Text()
        yield Text(said[step.facts.not_run or step.outcome], "warning" if step.outcome == "pending" else "error")
    if step.kind == "tool" and (work := work_blocks(step, folder, width)):
        yield from work
        return
    understood = step.facts != Facts(not_run=step.facts.not_run)
    view = _VIEWS.get(step.kind) if understood else None
    yield from (view or (_call if step.tool and step.kind != "answer" else _words))(step)
    if view in (_plan, _think, _verify) and step.outcome == "error":
        yield from _result(step)


def closing_blocks(step: Step, findings: Sequence[Finding]) -> Iterator[Block]:
    for finding in findings:
        yield from heading("About this finding" if len(findings) == 1 else f"About {finding.rule}")
        evidence = [str(n) for n in finding.evidence if n != step.n]
        remarks = {"At fault": finding.stage, "Evidence": evidence and "step " + ", ".join(evidence[:40])}
        for name, remark in (remarks | {"Help": finding.help}).items():
            if remark:
                yield Hanging(Text(f"{name:<10}", "muted"), plain(remark))
    about = [
        step.time and step.time[:19].replace("T", " ") + " UTC",
        _took(step),
        f"turn {step.turn}",
        step.inherited and "inherited from another session",
        step.dropped and "later rewound",
        place(step.path, step.line),
    ]
    yield Text()
    yield plain(" · ".join(part for part in about if part), "muted")


def _took(step: Step) -> str | None:
    if not (step.time and step.ended):
        return None
    seconds = (datetime.fromisoformat(step.ended) - datetime.fromisoformat(step.time)).total_seconds()
    return f"took {labels.duration(seconds)}" if seconds >= 0 else None


def _words(step: Step) -> Iterator[Block]:
    yield Text()
    text = (step.kind == "answer" and published_text(step)) or step.text
    if not text:
        yield from data(step.input) if step.input else [Text("The log holds no text for this step.", "muted")]
    elif step.kind in ("answer", "message", "compaction"):
        yield from markdown(text)
    else:
        yield from prose(text, {"reasoning": "italic", "error": "error"}.get(step.kind, ""))


def _call(step: Step) -> Iterator[Block]:
    if step.input not in (None, {}, ""):
        yield from heading("Arguments")
        yield from data(step.input)
    yield from _result(step)


def _result(step: Step) -> Iterator[Block]:
    _, output, details = step.body
    if output or details:
        yield from heading("Result")
        yield from data(output or details)


def _search(step: Step) -> Iterator[Block]:
    facts = step.facts
    yield Text()
    for query in facts.queries:
        yield from prose(query, "bold", Text("Query  ", "muted"))
    if facts.hits == ():
        yield Text("No hits.", "warning")
    for number, hit in enumerate(facts.hits or (), start=1):
        lead = Text(f"{number:>2} ", "muted")
        yield Text()
        if hit.title:
            yield from prose(hit.title, "bold", lead)
        yield from prose(hit.url, "link", Text("   ") if hit.title else lead)
        if hit.snippet:
            yield from prose(hit.snippet, bullet=Text("   "))
    if not any(hit.snippet for hit in facts.hits or ()):
        yield from _result(step) if facts.queries else _call(step)


def _fetch(step: Step) -> Iterator[Block]:
    yield Text()
    for page in step.facts.pages:
        glyph, style, said = {
            True: ("✓", "good", "read"),
            False: ("✗", "error", "not read"),
            None: ("?", "warning", "the log does not tell whether it was read"),
        }[page.read]
        yield from prose(page.url, "link", Text(f"{glyph} ", style))
        if page.final_url:
            yield from prose(page.final_url, "link", Text("→ ", "muted"))
        yield Hanging(Text("  "), Text(said + (f" · HTTP {page.status}" if page.status else ""), style))
    output = step.output or ""
    # Decoding a huge result would hold up the next key.
    title, text = page_text(output) if len(output) <= 5 * LONGEST_TEXT else (None, output)
    if title or text:
        yield Text()
    if title:
        yield from prose(title, "bold")
    if text:
        yield from data(text)


def _plan(step: Step) -> Iterator[Block]:
    if step.facts.goal:
        yield Text()
        yield from prose(step.facts.goal, "bold")
    yield from bullets("Steps", step.facts.plan, "{:>2}. ")
    if not (step.facts.goal or step.facts.plan):
        yield from _call(step)


def _think(step: Step) -> Iterator[Block]:
    facts = step.facts
    yield Text()
    if facts.confidence is not None:
        filled = max(0, min(10, round(facts.confidence * 10)))
        gauge = ("━" * filled, "kind.think"), ("─" * (10 - filled), "muted")
        yield Text.assemble(("Confidence ", "muted"), (f"{facts.confidence:.2f} ", "bold"), *gauge)
    if facts.thought:
        yield from prose(strip_wrappers(facts.thought))
    yield from bullets("Why it stopped to think", [facts.reason] if facts.reason else (), "")
    yield from bullets("Confirmed", facts.confirmed, "✓ ", "good")
    yield from bullets("Conflicts", facts.conflicts, "✗ ", "error")
    yield from bullets("Uncertain", facts.uncertainties, "? ", "warning")
    yield from bullets("Missing", facts.missing, "○ ")
    yield from bullets("Options", facts.options)
    yield from bullets("Next", [facts.next_action] if facts.next_action else (), "→ ")


def _verify(step: Step) -> Iterator[Block]:
    facts = step.facts
    passed = facts.verdict == "PASS"
    yield Text()
    verdict = plain(facts.verdict or "none", VERDICT_STYLES.get(facts.verdict or "", "warning"))
    verdict.stylize("bold")
    yield Text.assemble(("Verdict  ", "muted"), verdict)
    checks: list[tuple[str, str, bool | None, Sequence[str]]] = [
        ("primary source found", "no primary source", facts.primary_source_found, ()),
        ("date verified", "date not verified", facts.date_verified, ()),
        *(
            (f"no {name}", name, None if entries is None else not entries, entries or ())
            for name, entries in (("conflicts", facts.conflicts), ("unsupported claims", facts.unsupported))
        ),
    ]
    for good, bad, holds, entries in checks:
        if holds:
            yield Text.assemble(("✓ ", "good"), good)
        elif holds is False:
            lit = (f"✗ {bad} ", "lit" if passed else "error"), (" ← yet it passed" * passed, "error")
            yield Text.assemble(*lit)
        elif step.kind == "verify":
            yield Text(f"· {good.removeprefix('no ')}: not stated", "muted")
        for entry in entries:
            yield from prose(entry, bullet=Text("  • ", "muted"))
    said = {"Item": facts.item, "Claim": facts.claim, "Reason": facts.reason or facts.thought}
    said |= {"Importance": facts.importance, "Decision": facts.decision}
    for title, text in said.items():
        yield from bullets(title, [text] if text else (), "")
    if facts.verdict is None and step.outcome != "error":
        yield from _call(step)


_VIEWS: dict[Kind, Callable[[Step], Iterator[Block]]] = {
    "search": _search,
    "fetch": _fetch,
    "plan": _plan,
    "think": _think,
    "verify": _verify,
    "review": _verify,
}
