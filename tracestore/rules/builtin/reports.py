"""Rules on what a deep-research tool returns."""

from __future__ import annotations

import re
from collections.abc import Iterator

from tracestore.analysis.trace import Trace
from tracestore.classify.payload import fields_of, first_text, marks_failure, starts_as_error, strip_wrappers
from tracestore.classify.urls import url_spans
from tracestore.model import Step
from tracestore.rules.messages import quoted, tool_name
from tracestore.rules.rule import CannotCheck, Fault, Result, rule
from tracestore.util.text import counted

_PRINTED_SOURCE = re.compile(
    r"\b10\.\d{4,9}/\S|arXiv:\s?\d|\bISBN\b"
    r"|^[#* ]{0,8}(?:references|sources|bibliography|参考文献|参考資料|出典)[*:： ]{0,4}\n{1,3}"
    r" ?(?:[-*・]|\[?\[?\d+[.\]]) ?(?!\W*(?:no\b|none|n/a|なし))\S",
    re.IGNORECASE | re.MULTILINE,
)
_UNDER_WAY = re.compile(
    r"(?:research|job|task|request|status|state|調査|リサーチ)[^.。\n]{0,40}?"
    r"(?:started|queued|running|pending|in[ _]progress|開始しました|実行中)|\A\W*(?:started|queued)\b",
    re.IGNORECASE,
)
_MARK = re.compile(r"\[\^?\d{1,3}\]|【\d{1,3}】")
# Two characters of Japanese say about as much as one English word.
_WORD = re.compile(r"[A-Za-z0-9][\w'-]*+|[ぁ-んァ-ヶ一-龥]{2}", re.ASCII)
_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")


def _reports(trace: Trace) -> Iterator[tuple[Step, str]]:
    for step in trace.of_kind("tool"):
        if step.facts.report and step.outcome == "ok":
            yield step, strip_wrappers(step.output or "")


@rule(
    "report-without-sources",
    severity="error",
    stage="search",
    help="Check that the research tool really searches, and that it marks its failures as errors.",
)
def report_without_sources(trace: Trace) -> Iterator[Result]:
    """Flags a deep-research call that returns a report with no source, or an error dressed as a result.

    Why it matters: the agent takes it for research, and it is the model's memory or nothing at all.

    It is a warning when a result has sources, and only its first words read as an error.

    False alarms: a tool that hands over its sources in a later call. A URL, a DOI, a list of references or visited
    pages in the result's metadata all count as sources. Name your own tools under `[tools] report`.

    Example: `deepResearch.run` succeeds with "Error during deep research: the model is overloaded".
    """
    for step, text in _reports(trace):
        fields = fields_of(text)
        has_sources = bool(step.facts.hits or step.facts.pages or _PRINTED_SOURCE.search(text))
        if step.facts.hits is None:
            yield CannotCheck(step, "the log does not show the report")
        elif starts_as_error(text) or marks_failure(fields):
            error = first_text(fields, "error") if text.startswith("{") else text
            message = f"{tool_name(step)} returned an error as if it were a report: {quoted(error or text)}"
            yield Fault(step, message, lowered=has_sources and not marks_failure(fields))
        elif not has_sources and not (len(text) < 300 and not text.startswith("#") and _UNDER_WAY.search(text)):
            yield Fault(step, f"{tool_name(step)} returned a report with no source")


@rule("thin-report", severity="note", stage="search", help="Raise the research tool's breadth or depth.")
def thin_report(trace: Trace, *, words_per_citation: int = 200, recent_years: int = 5) -> Iterator[Result]:
    """Flags a deep-research report with few citations for its length, or with no recent source.

    Why it matters: most of such a report rests on nothing that the reader can check. It needs a link or a numbered
    mark for every `words-per-citation` words, and if it names years, one within `recent-years` of the run.

    False alarms: a report on history, and one that rests on a single long document.

    Example: 900 words with one link, and no year after 2016.
    """
    for step, text in _reports(trace):
        if not (step.facts.hits or step.facts.pages):
            continue
        words = len(_WORD.findall(text))
        citations = max(len(_MARK.findall(text)), sum(1 for _ in url_spans(text)), len(step.facts.hits or ()))
        if words > words_per_citation * max(citations, 1):
            message = f"the report has {counted(citations, 'citation')} in about {words:,} words"
            yield Fault(step, message, subject="citations")
        now = step.time or trace.session.started
        newest = max(map(int, _YEAR.findall(text)), default=None)
        if now and newest and int(now[:4]) - newest > recent_years:
            yield Fault(
                step, f"the latest year in the report is {newest}, and it was written in {now[:4]}", (), "years"
            )
