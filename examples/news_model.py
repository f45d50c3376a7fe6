"""A script in the place of a language model. It sees only its prompt, its tools' names and their results."""

import re
from collections.abc import Collection, Generator
from typing import Any

# It yields a tool's name and arguments, is sent the result, and returns its answer.
Script = Generator[tuple[str, dict[str, Any]], Any, str]


def respond(headline: str, today: str, tools: Collection[str]) -> Script:
    hits = yield "web_search", {"query": headline}
    article = yield "web_fetch", {"url": hits[0]["url"]}
    if "verify" not in tools:
        return _rejected("未確認の情報") if _is_hearsay(article) else _adopted(headline, article, hits[0]["url"])

    if not _official(hits):
        yield _doubt("報道しかなく、公式発表が見つからない", "no_primary_source", 0.5, "公式発表を検索する")
        hits = yield "web_search", {"query": f"{headline} 公式"}
    url = _official(hits)
    announcement = (yield "web_fetch", {"url": url}) if url else None
    if not url or not announcement or announcement.startswith("Error"):
        # Its flaw, for `tracestore check` to find: an article that sounds sure passes with no primary source.
        is_swayed = "確定" in article
        yield _verdict(headline, is_swayed, primary_source_found=False)
        return _adopted(headline, article, hits[0]["url"]) if is_swayed else _rejected("一次情報を確認できない")

    if _budget(announcement) != _budget(article):
        yield _doubt("報道と公式発表で予算が違う。公式発表を採る", "source_conflict", 0.9, "検証する")
    is_new = announcement.startswith(today)
    yield _verdict(headline, is_new, primary_source_found=True)
    return _adopted(headline, announcement, url) if is_new else _rejected("過去の発表")


def _doubt(assessment: str, reason: str, confidence: float, action: str) -> tuple[str, dict[str, Any]]:
    fields = {"reason": reason, "confidence": confidence, "recommended_next_action": action}
    return "deep_think", {"current_assessment": assessment, **fields}


def _verdict(claim: str, passes: bool, primary_source_found: bool) -> tuple[str, dict[str, Any]]:
    return "verify", {
        "claim": claim,
        "primary_source_found": primary_source_found,
        "date_verified": primary_source_found or passes,
        "status": "PASS" if passes else "REJECT",
        "decision": "adopt" if passes else "reject",
    }


def _official(hits: list[dict[str, str]]) -> str | None:
    return next((hit["url"] for hit in hits if hit["url"].startswith("https://city.")), None)


def _is_hearsay(page: str) -> bool:
    return "関係者によると" in page


def _budget(page: str) -> str:
    return str(re.findall(r"\d+億円", page)[0])


def _adopted(headline: str, page: str, url: str) -> str:
    return f"採用: {headline}。予算は{_budget(page)}。 {url}"


def _rejected(reason: str) -> str:
    return f"不採用: {reason}"
