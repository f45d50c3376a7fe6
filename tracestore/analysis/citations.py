"""The URLs in what was put before a reader, and whether each is offered as a source. Its place in the text decides."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal, NamedTuple

from tracestore.analysis import phrases
from tracestore.analysis.pages import PageState
from tracestore.classify.payload import fields_of, strings_in
from tracestore.classify.urls import find_urls, url_key, url_spans, without_prose
from tracestore.model import Step
from tracestore.util.patterns import lazy

if TYPE_CHECKING:
    from tracestore.analysis.trace import Trace

# A mention is any other URL in prose: it may be meant as a source, and the text does not show that.
Role = Literal["source", "mention"]

_URL = "\ufffc"  # Stands for a URL, or for a whole Markdown link.
_AROUND = 300  # The characters on each side of a URL that are looked at.
_FENCED = lazy(r"(?s)^ *(```|~~~)(?!markdown|md|text).*?(?:^ *\1|\Z)|^ *(?:```|~~~)\w*$")
_PROSE_FENCE = lazy(r"(?s)^ *```(?:markdown|md|text)\b[^\n]*\n(.*?)^ *```")
_LINK = lazy(rf"\[(\[?[^\[\]\n]{{0,300}}\]?)\]\({_URL}[^()\n]{{0,100}}\)|<{_URL}(?:\|([^<>\n]*))?>")
_URL_AS_LINK_TEXT = lazy(r"\[https?://[^\[\]\s]{1,2000}\]\((?=http)")
_MORE = rf"(?:[\s,、，;・/]|and|と|{_URL})*"  # Other URLs of the same list.
_LABEL = (
    r"(?:\b(?<!open )(?:sources?|references?|refs?|citations?|bibliography|quellen?|fuentes?|fontes?)"
    r"|出典|出所|参照|参考|引用|ソース|情報[源元]|元記事|原文|根拠|一次情報|来源|來源|出处|출처)"
    r"(?:文献|資料|元|記事|リンク| ?url| ?\d+)?"
)
_LABELLED = lazy(
    rf"{_LABEL}[*_\s\"]*[:：】\]）]|\[\^?\d{{1,3}}\][:：]? *(?:[^{_URL}\n]{{0,150}} )?\Z|※\d[:： ]"
    rf"|\A\W*+{_LABEL}\W+\Z"
)
_HEADING = lazy(rf"\W*(?:\w+ )?{_LABEL}(?: \w+|一覧)?\W*")
_NOTE_MARK = lazy(rf"\W*(?:\d{{1,3}}|{_LABEL})\W*")
_ATTRIBUTED = lazy(
    r"(?:\b(?:according to|as (?:reported|stated) (?:by|in|at|on))\b[^,.;]{0,80}"
    r"|\b(?:per|says|laut|selon|según)|根?据)\W*\Z"
)
_ATTRIBUTES = lazy(r"\W*+(?:(?:says|states|reports|confirms)\b|によ(?:ると|れば|りますと)|에 따르면)")
_OPENS_BRACKET = lazy(r"[(（\[【][^()（）\[\]【】]{0,80}\Z")
_CLOSES_STATEMENT = lazy(r"[^()（）\[\]【】]{0,80}[)）\]】][*_\s]*(?:[.。!;；]|\Z)")
_TRAILS = lazy(rf"(?:[:：—–→|]|\s-|[^\x00-\x7f]\s){_MORE}\Z")
_ENDS = lazy(rf"{_MORE}[\s.。|*]*\Z")
_LIST_ITEM = lazy(r"\s*(?:[-*+・•]|\d{1,3}[.)]|\[\^?\d+\])")
_LINK_LINE = lazy(r"\W*+(?:\d+\W++)?(?:(?:url|link|リンク)\W*+)?")
_FIGURE = lazy(r"(?<![\d.])(?![45]\d\d\b(?![,.]\d))\d")
_DATE = lazy(
    r"\d ?[年月日]|(?-i:\b(?:(?:Jan|Febr)uary|March|April|May|June|July|August|(?:Septem|Octo|Novem|Decem)ber)\b)"
)
_LEAST_BYTES, _LEAST_TERMS = 28, 6  # Of a statement with a figure, and of one without.

_SETTING = lazy(r"""(?:=|\w(?:url|uri|endpoint|webhook)["']?:) ?["']?\Z|\bset \S+ (?:\S+ )?to \Z""")
_PLACEHOLDER = lazy(r"(?-i:[A-Z]_(?:ID|KEY|TOKEN|NAME|HERE)\b)|\byour[-_]|\bxxx|\.\.\.|\$|/:[a-z]")
_EXAMPLE = lazy(r"(?:\be\.g\.|\bfor example|例えば|たとえば|\b例)[\s,:：、]*\Z")
_GO_TO = lazy(
    r"(?:\b(?:(?:go|head|navigate|browse)(?: over)? to|(?:sign|log)[ -]?(?:in|up|on) ?(?:at|to)|(?:register|apply) at"
    r"|(?:download|install)(?: it)? from)|(?:\A[\W\d]*+|\b(?:please|then|and|can|to) )(?:visit|open))[:\s]*\Z"
)
_GO_THERE = lazy(
    r"\W*(?:[をにへで]|から)[^。、]{0,16}(?:(?:ログイン|サインイン|アクセス|登録|ダウンロード|取得)し|開[いき])(?:て(?![いみ])|ます)"
)
# The URL itself is the object or the subject of the trouble, so the words are not the story's.
_TROUBLE_WITH_IT = lazy(
    r"(?:(?:\bnot|n['’]t|cannot|unable|failed)(?: \w+){0,2} (?:open|load|fetch|reach|access|read|retriev|get)\w*"
    r"(?: (?:the|to|at|from|page|site|link))*|无法\w{2,4})\s*\Z"
)
_PREDICATE = lazy(
    r"[\s)）]*(?:[(（][^()（）]{0,16}|(?:の\w{1,4}|[にへ])?[はもがをに][^。、と]{0,20}(?![^。、]*と)"
    r"|(?=is|was|seem|appear|can|could|came|did|does|wo[nu]|return|g[ai]ve|fail|time|error|thr)"
    r"(?:[a-z'’]+ ){0,3}[!-~’]*)"
)
# Across a bracket, the subject may be the story's, so only these count.
_OF_FETCHING = lazy(
    r"be (?:opened|loaded|fetched|reached|retrieved|read)|t load|\b40[34]\b|http [45]|paywall|unreachable|timed out"
    r"|取得|[開読][けめ](?:ませ|な|ず)|未[読確閲参]|リンク切れ"
)


class Citation(NamedTuple):
    step: Step
    url: str
    role: Role
    hedged: bool  # Words near it may say that it was not read.
    page: PageState | None  # As known before the step.


def citations_of(trace: Trace, step: Step) -> list[Citation]:
    """Leaves out code, settings, placeholders, directions, and a URL of which the text says that it failed."""
    cited = []
    for url, role, hedged in trace.once(step, _urls_in, trace):
        page = trace.pages(step).find(url)
        cited.append(Citation(step, url, role, hedged, page and page.before(step.n)))
    return cited


def _urls_in(step: Step, trace: Trace) -> list[tuple[str, Role, bool]]:
    text = trace.said(step)
    found: dict[str, tuple[str, Role, bool]] = {}
    for url, role, hedged in urls_in_text(text) if "://" in text else ():
        key = url_key(without_prose(url))
        first, earlier, was_hedged = found.get(key, (url, role, hedged))
        found[key] = first, "source" if "source" in (role, earlier) else role, hedged or was_hedged
    beside = fields_of(step.details if step.kind == "answer" else step.input, 0)
    for url in find_urls(" ".join(strings_in(beside.get("citations" if step.kind == "answer" else "url")))):
        # A call's `url` may also be where the text goes.
        if step.kind == "answer" or trace.pages(step).find(url):
            found.setdefault(url_key(url), (url, "source" if step.kind == "answer" else "mention", False))
    return list(found.values())


def urls_in_text(text: str) -> Iterator[tuple[str, Role, bool]]:
    sentences = phrases.sentences(_FENCED.sub("", _PROSE_FENCE.sub(r"\1", text)).replace(_URL, " "))
    apart = [phrases.own_voice(sentence[:2000]) if "://" not in sentence else "" for sentence in sentences]
    # What is said of "the page" in a sentence of its own may be about any.
    hedges_all = any(phrases.says_unread(words) or phrases.SECOND_HAND.search(words) for words in apart)
    lead = ""  # The last sentence with no URL, but for the items of a list of sources.
    for n, sentence in enumerate(sentences):
        if "://" not in sentence:
            lead = lead if _HEADING.fullmatch(lead) and _LIST_ITEM.match(sentence) else sentence[-_AROUND:]
            continue
        marked, urls, link_texts = _marked(sentence)
        near = (" ".join([marked, *link_texts])[:2000], *apart[n + 1 : n + 2], lead if len(marked) < 8 else "")
        hedged = hedges_all or any(map(phrases.admits, near))
        places = (place.start() for place in re.finditer(_URL, marked))
        for url, link_text, at in zip(urls, link_texts, places, strict=True):
            before, after = marked[max(0, at - _AROUND) : at], marked[at + 1 : at + _AROUND]
            if role := _role(url, link_text, before, after, lead):
                # What follows a source at the end of its sentence is a remark on it.
                is_last = role == "source" and not _ATTRIBUTES.match(after)
                yield url, role, hedged or bool(is_last and phrases.TROUBLE.search(after))


def _marked(sentence: str) -> tuple[str, list[str], list[str]]:
    """The sentence with a mark for each URL or link, then the URLs, and the text of their links."""
    sentence = _URL_AS_LINK_TEXT.sub("[link](", sentence)
    parts, urls, at = [], [], 0
    for start, url in url_spans(sentence):
        parts.append(sentence[at:start])
        urls.append(url)
        at = start + len(without_prose(url))
    marked = _URL.join([*parts, sentence[at:]])
    # A link with a URL among its words holds two marks, and stays as it is.
    links = {link.start(): link for link in _LINK.finditer(marked) if link[0].count(_URL) == 1}
    texts = {marked.index(_URL, start): link[1] or link[2] or "" for start, link in links.items()}
    link_texts = [texts.get(place.start(), "") for place in re.finditer(_URL, marked)]
    return _LINK.sub(lambda link: _URL if link.start() in links else link[0], marked), urls, link_texts


def _role(url: str, link_text: str, before: str, after: str, lead: str) -> Role | None:
    is_template = after.startswith(("{", "<", "[", "…", "...")) and not url[-1].isalnum()
    if is_template or _PLACEHOLDER.search(url):
        return None
    if (
        _LABELLED.search(before)
        or _NOTE_MARK.fullmatch(link_text)
        or _ATTRIBUTED.search(before)
        or _ATTRIBUTES.match(after)
    ):
        return "source"
    if before.count("`") % 2 or _SETTING.search(before) or _EXAMPLE.search(before):
        return None
    if _GO_TO.search(before) or _GO_THERE.match(after) or _says_it_failed(before, after):
        return None
    stands_alone = _LINK_LINE.fullmatch(before) and not any(map(str.isalpha, after))
    if _HEADING.fullmatch(lead) and (stands_alone or _LIST_ITEM.match(before)):
        return "source"
    if stands_alone and _GO_TO.search(lead):
        return None
    statement = lead if stands_alone else before
    in_brackets = _OPENS_BRACKET.search(before) and _CLOSES_STATEMENT.match(after)
    ends_it = stands_alone or in_brackets or (_TRAILS.search(before) and _ENDS.match(after))
    # A site's front page names the site, and bears out nothing.
    return "source" if ends_it and "/" in url_key(url) and _states_a_fact(statement) else "mention"


def _states_a_fact(text: str) -> bool:
    """Whether it is more than a remark on a link: "The notice is gone" has a statement's shape too."""
    if phrases.TO_THE_READER.search(text):
        return False
    text = text[item.end() :] if (item := _LIST_ITEM.match(text)) else text
    if _DATE.search(text) or (_FIGURE.search(text) and len(text.encode()) >= _LEAST_BYTES):
        return True
    return len(phrases.terms(text)) >= _LEAST_TERMS and not phrases.TROUBLE.search(text)


def _says_it_failed(before: str, after: str) -> bool:
    if _TROUBLE_WITH_IT.search(before):
        return True
    predicate = found[0] if (found := _PREDICATE.match(after)) else ""
    if predicate.lstrip().startswith(("(", "（", ")", "）")) and not _OF_FETCHING.search(predicate):
        return False
    return " that " not in predicate and phrases.TROUBLE.search(predicate) is not None
