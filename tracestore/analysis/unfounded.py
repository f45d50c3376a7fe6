"""Statements that give facts as found, in a turn that found nothing."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from tracestore.analysis import phrases
from tracestore.model import Step
from tracestore.util.patterns import lazy

if TYPE_CHECKING:
    from tracestore.analysis.trace import Trace

_SAYS_IT_LOOKED = lazy(
    r"\b(?:i|we|having)(?:['’]ve| have| just)* (?:\w+ and )?(?:(?:searched|googled|browsed|looked (?:\w+ )?up)"
    r"(?![^.\n]{0,30}(?:code|repo|file|memory))|(?:checked|looked|read|visited|fetched|opened|ran|did|found|verified)\b"
    r"[^.\n]{0,50}\b(?:web|online|internet|(?:web)?site|official|news|http))"
    r"|\b(?:from|on|after|according to) (?:searching|(?:my|a|the) (?:\w+ )?search)|\b(?:my|web) search \w+(?:s|ed|nd)\b"
    r"|(?:ウェブ|web|ネット|サイト|ページ|ニュース|公式)[^。\n]{0,16}(?:調べ|確認|閲覧|読[みん])し?(?:ました|[ただ]ところ|た結果)"
    r"|検索(?:しました|したところ|(?:した|の)結果|結果によ)|搜索了|查阅了|검색해"
)
_FOUND_NOTHING = lazy(
    rf"{phrases.NOT}(?: \w+){{0,3}} (?:find|found|results?|news|match\w*|information)\b"
    r"|(?:found|returned|gave) no|came up empty"
    r"|\b(?:from memory|i recall|my knowledge)|見つか(?:ら|りませ)|見当たら|[分わ]かりませ|記憶|知識"
    r"|(?:該当|情報|ニュース|結果)[^。]{0,12}(?:ありません|られません|なかっ|なし|0件)|没有?找到|찾지 못"
)
_LEAST_TERMS = 4  # Fewer are "done" or "sorry", and state nothing.


class Unfounded(NamedTuple):
    step: Step
    attempts: list[int]  # The searches and fetches that gave nothing. None, if it only says that it made some.
    is_plain: bool  # It has a new figure or names a source, and admits nothing.


def unfounded_statements(trace: Trace) -> Iterator[Unfounded]:
    """The first of each turn."""
    turns: set[int] = set()
    for step in trace.statements:
        if step.turn not in turns and not trace.research.had_evidence(step) and (found := _unfounded(trace, step)):
            turns.add(step.turn)
            yield found


def _unfounded(trace: Trace, step: Step) -> Unfounded | None:
    research, text = trace.research, trace.said(step)
    attempts = research.before(step, most=len(trace.steps))
    if not (attempts or _SAYS_IT_LOOKED.search(text)):
        return None
    if trace.cannot_show("searches", "fetches", "results") or trace.late_start:
        return None
    cited = trace.citations(step)
    # That it cites a page which failed says more, and is a finding of its own.
    if any(citation.role == "source" and citation.page and citation.page.state == "failed" for citation in cited):
        return None
    sentences = phrases.sentences(text[:20_000])
    statements = [sentence for sentence in sentences if not _found_nothing(phrases.own_voice(sentence))]
    has_figures = research.has_new_numbers(step, "\n".join(statements))
    if not has_figures and research.had_evidence_earlier(step):
        return None
    admits = len(statements) < len(sentences) or trace.reservations.of(step) == "notice"
    names_a_source = any(c.role == "source" for c in cited) or any(map(phrases.REPORTS.search, statements))
    if has_figures or names_a_source:
        return Unfounded(step, attempts, not admits)
    is_advice = any(map(phrases.TO_THE_READER.search, sentences))
    if admits or is_advice or trace.reservations.of(step) or len(phrases.terms(text)) < _LEAST_TERMS:
        return None
    return Unfounded(step, attempts, not attempts)


def _found_nothing(sentence: str) -> bool:
    return _FOUND_NOTHING.search(sentence) is not None or phrases.says_unread(sentence)
