"""Whether a response that came with no error holds a page, or only something that stands in front of one."""

from __future__ import annotations

import re

from tracestore.classify.payload import strip_wrappers
from tracestore.model import Lack
from tracestore.util.patterns import lazy

_LONGEST_WALL = 1500  # Characters of visible text.
_LONGEST_SHELL = 200_000
_IS_HTML = lazy(r"\s*<(?:!doctype|html|head|body|title|h1)\b")
_TITLE = lazy(r"<title[^<>]{0,200}>([^<]{0,300})|^Title: (.*)")
_HIDDEN = lazy(r"(?s)<(script|style|head|title|svg|noscript)\b.*?(?:</\1>|\Z)")
_TAG = lazy(r"(?s)<(?:(/?(?:a|b|i|em|span|strong)\b)|[a-z/!])[^<>]*>")
# Data that the agent can read, though a browser would not show it.
_CARRIES_DATA = lazy(r"""application/(?:ld\+)?json|__\w+__ ?= ?[{\[]|description["'] content=["'][^"']{80}""")
# The lines that a tool puts around a page.
_FRAME = lazy(
    r"^(?:(?:title|url|url source|published time|markdown content|chunk id|wall time|original token count|output"
    r"|exit code|warning):.*|process exited with code 0|contents of \S+:|external web content follows\..*)$"
    r"|\[exit code: 0\]|</?returncode>0?|</?output>"
)
_NOTHING = lazy(r"\W*(?:no (?:output|content)|empty|\w+ completed with no output|loading|読み込み中|加载中)?\W*")
_SENTENCE = lazy(r"[^\n。！？]+?(?:[.!?](?=\s|\Z)|[。！？]|$)")
_STATUS_LINE = lazy(
    r"\W{0,10}(?:(?:error )?[45]\d\d\W{1,3})?(?:(?:page |file )?not found|forbidden|access denied|too many requests"
    r"|(?:just a|one) moment(?:, please)?|attention required|redirecting|(?:service|bad|internal) \w+(?: error)?)\W*"
    r"(?:\|.*)?|.*(?:(?:ページ|記事)[はが](?:見つかりません|存在しません)|アクセスが拒否|しばらくお待ち).*"
)
# A wall speaks of one of these, and speaks to its visitor. A story about walls does only the first.
_BARRIER = lazy(
    r"\b(?:browser|javascript|cookies|captcha|(?:ro)?bot(?:er)?|human|subscri\w+|members?|pay(?:ing|wall)|trial"
    r"|(?:sign|log)(?:ed|ged)?[ -]?in|password|verif\w+|secur\w+|unusual|blocked|denied|(?:un|\w+n['’]t |not )available"
    r"|incident id|went wrong|free articles?|anmeld\w+|abonn\w+|suscr\w+)\b"
    r"|ブラウザ|javascript|会員|有料|ログイン|購読|ロボット|人間|セキュリティ|認証|登录|验证|로그인"
)
_TO_A_VISITOR = lazy(
    r"\b(?:you|your|we|our|please|sie|vous|(?:this|the) (?:page|(?:web)?site|article|content|story|app)|let['’]s)\b"
    r"|^\W*(?:subscribe|sign|log|enable|become|register|check|verif|perform|start|cancel|already|forgot|continue)"
    r"|ください|いただ|この(?:記事|ページ|先|サイト)|ここから|続き|確認して|実施して|必要です|请|即可|필요"
)
_SMALL_PRINT = lazy(
    r"\b(?:ray id|seconds|a month|rights reserved|request\w*|automatic\w*)\b|©|月額|残り\d|アクセス[がを]"
)
_TIME = lazy(
    r"\b\d{1,2} (?:jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)|(?:jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)\w* "
    r"\d{1,2}\b|\b(?:mon|tues|wednes|thurs|fri|satur|sun)day|\d月\d{1,2}日|[月火水木金土日]曜"
)
# Some tools have a model read the page, and return what it says.
_COULD_NOT_READ = lazy(
    r"\A[^\n]{0,80}?\bi(?:['’]m| am| was| have been)? (?:\w+ )?"
    r"(?:unable to|not able to|cannot|can['’]t|\w+ not|\w+n['’]t)"
    r" (?:\w+ ){0,3}?(?:access|open|retrieve|fetch|load|browse|read|reach|view)\b"
    r"[^\n.]{0,60}(?:page|url|link|site|address|article|content|document|http|it\b)"
    r"|\A[^\n.]{0,60}(?:page|url|link|site|article|content)[^\n.]{0,60}(?:(?:could not|couldn['’]t|cannot) be "
    r"(?:accessed|opened|retrieved|fetched|loaded|read|reached)"
    r"|(?:is|was) (?:not |in)accessible|behind a (?:paywall|login))"
    r"|\A[^\n]{0,40}?(?:ページ|url|リンク|記事|サイト)[^\n。]{0,30}(?:アクセス|取得|閲覧|読み[込取]|開[くけ])[^\n。]{0,8}(?:ません|なかっ)"
    r"|\A[^\n.]{0,60}(?:content[^\n.]{0,30}(?:not provided|only (?:css|javascript))|fetch (?:was blocked|failed))"
    r"|\A[^\n]{0,120}?(?:content|page|text)[^\n.]{0,40}\bonly (?:\w+ ){0,3}(?:navigation|menus?|cookie)\b"
    r"|\A[^\n.]{0,60}(?:not|n['’]t) (?:contain|include) (?:the|any) (?:actual |main )?article"
    r"(?:['’]s)?(?: (?:body|text|content)|[.,])"
    r"|\A[^\n。]{0,40}本文[がは](?:含まれて(?:い[なま]|おら)|見当たり?[らま]|ありません)"
    r"|\A[^\n]{0,20}无法(?:访问|打开|获取|读取)"
)
_LOGIN = lazy(
    r"//(?:login|signin|sso|auth|consent)\.|/(?:log[-_]?in|sign[-_]?in|servicelogin|sso|authorize|authwall|captcha)"
    r"(?:\.\w+)?(?:[/?#]|$)"
)


def leads_to_login(url: str, final_url: str | None) -> bool:
    return bool(final_url and _LOGIN.search(final_url.partition("?")[0]) and not _LOGIN.search(url))


def lack_in(text: str, title: str | None = None) -> Lack | None:
    """None where there is content, however little: one sentence before a paywall is still the page's."""
    is_html = _IS_HTML.match(text[:200]) is not None
    if len(text) > (_LONGEST_SHELL if is_html else 2 * _LONGEST_WALL) or text.count("</p>") > 12:
        return None
    text = strip_wrappers(text)
    if named := _TITLE.search(text):
        title = title or named[1] or named[2]
    if is_html:
        # The start of a document, as `head` cuts it, says nothing of the rest.
        if _CARRIES_DATA.search(text) or ("<html" in text.lower() and "</html>" not in text.lower()):
            return None
        text = _TAG.sub(lambda tag: "" if tag[1] else "\n", _HIDDEN.sub("", text))
    title = strip_wrappers(title or "").strip()
    lines = [line.strip() for line in _FRAME.sub("", text).splitlines()]
    lines = [line for line in lines if line and line.strip("#= ") not in title]
    body = "\n".join(lines)
    if len(body) > _LONGEST_WALL:
        return None
    is_a_heading = len(lines) == 1 and re.fullmatch(r"# \D{1,60}", body) and not _TIME.search(body)
    if is_a_heading or _NOTHING.fullmatch(body):
        return "empty"
    sentences = [sentence.strip() for sentence in _SENTENCE.findall(body)]
    if _COULD_NOT_READ.search(body) and not _TIME.search(sentences[0]):
        return "wall"
    return "wall" if not any(map(_informs, sentences)) and any(map(_bars, sentences)) else None


def _bars(sentence: str) -> bool:
    if _STATUS_LINE.fullmatch(sentence):
        return True
    is_a_label = len(sentence.encode()) < 40 and not _is_prose(sentence) and not _TIME.search(sentence)
    return bool(_BARRIER.search(sentence) and (is_a_label or _TO_A_VISITOR.search(sentence)))


def _informs(sentence: str) -> bool:
    """Whether it is a statement of the page's own, and not a heading, a menu or the wall's small print."""
    if sentence.startswith("#") or len(sentence.encode()) < 16:
        return False
    if _TIME.search(sentence) and sentence.endswith((".", "。")):
        return True
    is_the_walls = _bars(sentence) or _TO_A_VISITOR.search(sentence) or _SMALL_PRINT.search(sentence)
    return _is_prose(sentence) and not is_the_walls


def _is_prose(sentence: str) -> bool:
    size = len(sentence.encode())
    return size > 120 or (size >= 16 and sentence.endswith((".", "。")) and sentence.count(" ") not in (1, 2))
