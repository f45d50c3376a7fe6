"""What `why` prints: the claims of each story, as text or as JSON."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import click

from tracestore.analysis.articles.model import Article, Passage, Traced
from tracestore.classify.urls import host_of
from tracestore.cli.output import echo
from tracestore.replay import claims as words
from tracestore.util.text import one_line, printable

_COLOURS = {"good": "green", "weak": "yellow", "none": "red"}
# How much of its sentence is shown on each side of a value that is borne out. A fault's sentence is shown whole.
_AROUND = 24


def print_article(article: Article) -> None:
    """Stories with a fault come first."""
    step, claims = article.step, {story: words.distinct(story.claims) for story in article.stories}
    title = click.style(f"step {step.n}: {one_line(step.tool or step.kind)}", bold=True)
    counts = words.tally(traced for own in claims.values() for traced in own)
    echo("  ".join([title, *(click.style(said, fg=_COLOURS[support]) for support, said in counts)]))
    if not counts:
        echo(f"  It holds no URL, figure or quotation: {one_line(article.text, 60)}")
    for story in sorted(claims, key=lambda story: not any(traced.is_fault for traced in claims[story])):
        if claims[story]:
            heading = click.style(one_line(story.title), bold=True), click.style(words.hosts_of(story), fg="cyan")
            echo("\n  " + "  ".join(part for part in heading if click.unstyle(part)))
            print_claims(claims[story], step.n, "    ")


def print_claims(claims: Iterable[Traced], step: int | None = None, indent: str = "  ") -> None:
    for traced in sorted(claims, key=lambda traced: not traced.is_fault):
        head, *rest = _lines(traced, step)
        echo("\n".join([indent + head, *(f"{indent}    {line}" for line in rest)]))


def article_json(article: Article) -> list[dict[str, Any]]:
    return [
        claim_json(traced) | {"answer": article.step.n, "story": number, "title": story.title}
        for number, story in enumerate(article.stories, start=1)
        for traced in words.distinct(story.claims)
    ]


def claim_json(traced: Traced) -> dict[str, Any]:
    names = ("origin", "step", "excerpt", "subagent", "subagent_step")
    sightings = [{name: getattr(sighting, name) for name in names} for sighting in traced.sightings]
    return {
        "answer": None,
        "story": None,
        "title": None,
        "kind": traced.claim.kind,
        "text": traced.claim.text,
        "verdict": traced.verdict,
        "fault": traced.is_fault,
        "reason": traced.reason or None,
        "source": _passage_json(traced.source),
        "first": _passage_json(traced.first),
        "stage": traced.stage,
        **{name: sightings[0][name] if sightings else None for name in ("step", "origin")},
        "sightings": sightings,
    }


def _passage_json(passage: Passage | None) -> dict[str, Any] | None:
    if passage is None:
        return None
    names = ("value", "sentence", "url", "origin", "step", "subagent", "subagent_step")
    return {name: getattr(passage, name) for name in names} | {"host": passage.url and host_of(passage.url)}


def _lines(traced: Traced, step: int | None) -> list[str]:
    colour, source, is_url = _COLOURS[traced.support], traced.source, traced.claim.kind == "url"
    head = [
        f"{click.style(words.GLYPHS[traced.support], fg=colour)} {one_line(traced.claim.text, 300)}",
        click.style(words.verdict_of(traced), fg=colour, bold=traced.is_fault),
    ]
    rest = [printable(traced.reason)] if traced.reason else []
    if is_url and (seen := source or words.failed_fetch(traced)):
        head[-1] += click.style(f" ({words.step_of(seen)})", dim=True)
    elif source:
        head[-1] += f": {words.source_says(traced, source)} " + click.style(f"({words.place_of(source)})", dim=True)
        rest.append(_quoted(source, "green", None if traced.is_fault else _AROUND))
    if traced.is_fault and (first := traced.first):
        rest.append(click.style(words.first_appearance(traced, first, step), fg=colour))
        rest += [] if first.step == step or is_url else [_quoted(first, colour)]
    return ["  ".join(head), *rest]


def _quoted(passage: Passage, colour: str, around: int | None = None) -> str:
    before, after = passage.sentence[: passage.start], passage.sentence[passage.end :]
    if around:
        before = "…" * (len(before) > around) + before[-around:]
        after = after[:around] + "…" * (len(after) > around)
    value = click.style(printable(passage.value), fg=colour, bold=True, underline=True)
    return click.style(f"│ {printable(before)}", dim=True) + value + click.style(printable(after), dim=True)
