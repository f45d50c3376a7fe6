"""The few things that are read from an agent's wording. None of them makes an error: see docs/rules.md."""

from __future__ import annotations

import re
import unicodedata

from tracestore.classify.names import word_set
from tracestore.classify.urls import url_spans, without_prose
from tracestore.util.patterns import lazy

NOT = r"\b(?:not|no|never|cannot|unable|without|\w+n['’]t)\b"
# Rules know English and Japanese. In another language, any negation may be an admission.
_FOREIGN_NOT = (
    r"无法|無法|未能|不了|失败|[没沒]有|않|없|못|실패|\b(?:nicht|kein\w*|pas|impossible|não|no (?:se|pude)|не)\b"
)

# Something went wrong, or was left undone.
TROUBLE = lazy(
    rf"{NOT}|\b(?:[45]\d\d|fail\w*|errors?|errored|un(?:\w+able|read|opened|successful|checked|verified|confirmed)"
    r"|inaccessible|block\w*|den[iy]\w*|refus\w+|dead|broken|gone|down|offline|empty|moved|removed|away|tried"
    rf"|time[ds]? ?out|paywall\w*|forbidden|only|nothing)\b|{_FOREIGN_NOT}"
    r"|ませんで?|な[いくか]|ず|失敗|エラー|不[可能]|未[取読確閲参]|切れ|拒否|ブロック|タイムアウト|削除|有料|のみ|だけ|(?<!\d)[45]\d\d(?!\d)"
)
# The agent's dealings with the web, as against the story.
_OF_RESEARCH = lazy(
    r"\b(?:i|my|me|pages?|links?|urls?|(?:web)?site|server|http|fetch\w*|retriev\w+|load\w*|search\w*|snippets?|paywall\w*"
    rf"|time[ds]? ?out|unreachable|inaccessible)\b|{_FOREIGN_NOT}"
    r"|ページ|リンク|サイト|本文|原文|中身|取得|検索|開け|開かな|開こ|読[めん]|読み込|つなが|アクセス|タイムアウト|未確認|推測"
)
SECOND_HAND = lazy(
    r"\b(?:snippets?|search (?:results?|listing)|memory)\b|スニペット|検索結果(?:の[要抜概]|に[よ基]|を[基も元])|記憶"
)
_NOT_OPENED = lazy(
    rf"(?:{NOT}|failed)(?: \w+){{0,3}} (?:open|load|fetch|reach|access|retriev|read\b)"
    r"|\b40[34]\b|unreachable|inaccessible"
    r"|(?:取得|アクセス|閲覧)[^。、]{0,8}(?:でき[なまず]|失敗)|(?:開け|読め|読んでい|確認できてい)(?:ませ|な|ず)|无法"
)
# The agent says that it is holding an item back. No story is told in these words.
NOTICE = lazy(
    rf"\b(?:i|we)(?:['’]\w+)?(?: \w+)? {NOT}(?: \w+){{0,3}}? (?:publish|post|includ|verif|confirm)"
    r"|\b(?:i|we)(?:['’]ve| have)? (?:rejected|dropped|skipped|held)\b|research_more|\b(?:no|find an?) primary source"
    r"|^\W*(?:rejected|skipped|not published|見送り|却下|保留)\W*(?:[:：]|[\w-]*\d|$)"
    r"|(?:掲載|記事化|記事に)[はをも]?(?:見送り|見合わせま|保留しま|しません)|(?:この件|本件)は(?:却下|見送|保留)"
    r"|一次(?:情報|ソース)[^。]{0,12}(?:な[いくしか]|ず|ません)"
)
# It could not bear the item out, unless these are a story's words.
UNCONFIRMED = lazy(
    r"\bun(?:verified|confirmed)\b|(?:not|n['’]t) be (?:verified|confirmed)|\bsources (?:disagree|differ)"
    r"|不採用|未確認|裏[付づ]け[がはも]?[取と]れ|確認[がは]?(?:でき|取れ)(?:てい)?ません|食い違って"
)
# Any other reservation. A story may well hold one.
DOUBT = lazy(
    rf"\b(?:i|we)\b[^.\n]{{0,20}}{NOT}"
    rf"|{NOT}(?: \w+){{0,3}}? (?:publish|verif|confirm|source|evidence|clear|sure|found)"
    r"|\b(?:reject|skip|dropp|with?h[eo]ld|hold|rumou?r|alleged|reportedly|unclear|uncertain|disagree|conflict|might)"
    rf"|[?？]\s*$|{_FOREIGN_NOT}"
    r"|ません|見送|見合わ|却下|保留|除外|待ち|噂|うわさ|不明|不確|可能性|かもしれ|との情報|食い違|矛盾|調査中|確認(?:中|でき[なず])"
)
TO_THE_READER = lazy(
    r"\A\W*(?:\d+\W+)?(?:please |then |first,? )?(?:go|get|grab|visit|open|sign|log|register|download|install|create"
    r"|click|use|try|set|check|run|add|see)\b|\byour?\b|ください|ましょう"
)
# What another party says.
REPORTS = lazy(
    r"\b(?:said|says|announced|told|according to)\b|と(?:発表|説明|述べ|して[いお]|話し|明らか)|によ(?:ると|れば)"
)
_QUOTATION = lazy(r'「[^」\n]{0,300}」|“[^”\n]{0,300}”|"[^"\n]{0,300}"')
_SENTENCE_END = re.compile(r"(?<=[。！？])(?![）」)]|\s*[(（\[])|(?<=[.!?]) +(?=[A-Z*\"])|\n")
_TERM = lazy(r"[a-z][a-z0-9]{2,}|[ァ-ヶー]{2,}|(?=([一-龥]{2}))", 0)
_COMMON = word_set(
    "the and for with from that this was were has have are its will what when who how did does about into new news "
    "official source sources report reports announcement announced announces release date latest press today item "
    "公式 発表 式発 情報 一次 次情 報道 記事 確認 最新 出典 調査 今日 本日 "
    "ニュース サイト ページ リリース プレスリリース"
)


def admits(sentence: str) -> bool:
    """Whether a sentence, less its URLs, may say that a search or a page let the agent down."""
    return bool(SECOND_HAND.search(sentence) or (TROUBLE.search(sentence) and _OF_RESEARCH.search(sentence)))


def says_unread(sentence: str) -> bool:
    """Whether it plainly says that a page could not be opened."""
    return bool(_NOT_OPENED.search(sentence) and _OF_RESEARCH.search(sentence))


def own_voice(sentence: str) -> str:
    """`prose`, less what it quotes or reports of others."""
    words = _QUOTATION.sub("…", prose(sentence))
    if not (reports := list(REPORTS.finditer(words))) or re.search(r"\bI\b", words):
        return words
    # In Japanese the verb follows what it reports, and the writer's own words may go on after it.
    return words[reports[-1].end() :] if reports[-1][0].startswith("と") else ""


def sentences(text: str) -> list[str]:
    return [sentence for sentence in _SENTENCE_END.split(text) if sentence.strip()]


def prose(text: str) -> str:
    """`text` less its URLs, whose words are not the writer's."""
    parts, at = [], 0
    for start, url in url_spans(text):
        parts.append(text[at:start])
        at = start + len(without_prose(url))
    return " ".join([*parts, text[at:]])


def terms(text: str) -> frozenset[str]:
    """The words that tell one story from another. Kanji are taken in pairs, as Japanese has no spaces."""
    plain = unicodedata.normalize("NFKC", prose(text[:4000])).lower()
    return frozenset(found[1] or found[0] for found in _TERM.finditer(plain)) - _COMMON
