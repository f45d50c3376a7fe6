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
# What a wall says to its visitor. A story about walls speaks of them in other words.
_WALL = lazy(
    r"^\W{0,10}(?:[45]\d\d [a-z]|(?:40[34]\W{0,3})?(?:(?:page |file )?not found|forbidden|access denied))"
    r"|(?:just a|one) moment|attention required|(?:check|verif)\w* (?:\w+ ){0,3}(?:your|site) (?:browser|connection)"
    r"|you(?: a|['’])re (?:not )?(?:an? )?(?:human|robot|bot)|are you an? (?:human|robot)|unusual (?:traffic|activity)"
    r"|(?:complete|solve) the (?:\w+ )?(?:captcha|challenge|check)|press (?:&|and) hold|security (?:check|verification)"
    r"|you (?:have been|were) blocked|(?:enable|turn on|requires?|needs?) (?:javascript|js\b|cookies)"
    r"|javascript (?:is|must be) (?:required|disabled|enabled|not available)"
    r"|(?:subscribe|sign (?:in|up)|log ?in|register|account)(?: \w+){0,3}"
    r" to (?:continue|read|view|see|keep|unlock|access)"
    r"|(?:please|must|need to) (?:subscribe|(?:sign|log)(?:ed|ged)? ?in)|(?:subscribers?|members?)[ -]only"
    r"|(?:for|to) (?:\w+ )?(?:subscribers|members)\b|(?:subscription|login) (?:is )?required|free articles?"
    r"|(?:ページ|記事)[はが](?:見つかりません|存在しません)|アクセスが(?:拒否|制限|ブロック)|(?:会員|購読者)(?:限定|専用|のみ|向け)"
    r"|続きを(?:読む|お読み)|(?:ログイン|会員登録|購読)(?:してください|が必要)|ロボットでは|人間であること"
    r"|(?:ブラウザー?|接続)\w{0,5}を確認(?:して|中)|javascript ?[をが](?:有効|無効|必要)"
    r"|请(?:先)?登录|登录后|(?:安全|人机)验证|完成验证|环境异常"
    r"|로그인(?:이 필요| 후)|melden sie sich an|abonnez-vous|suscr[ií]b[ea]te"
)
# The small print around those words.
_OF_A_WALL = lazy(
    r"\b(?:you|your|we|our|us|please|browser|cookies?|javascript|ray id|cloudflare|verif\w+|secur\w+|subscri\w+|sign"
    r"|log ?in|account|access\w*|seconds?|automatic\w*|redirect\w*|request\w*|bots?|server|rights|cancel|month)\b|©"
    r"|会員|ログイン|登録|購読|ブラウザ|ください|お待ち|月額|アクセス|いただけ|ページ|请|验证|登录"
)
_DATE = lazy(
    r"\b\d{1,2} (?:jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)|(?:jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)\w* "
    r"\d{1,2}\b|\d月\d{1,2}日"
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
    r"|\A[^\n]{0,40}?(?:ページ|url|リンク|記事|サイト)[^\n。]{0,30}(?:アクセス|取得|閲覧|読み[込取]|開[くけ])[^\n。]{0,8}ません"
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
    if _NOTHING.fullmatch(body) or (len(lines) == 1 and re.fullmatch(r"# \D{1,60}", body)):
        return "empty"
    if _COULD_NOT_READ.search(body):
        return "wall"
    is_barred = _WALL.search(body) or _WALL.search(title)
    return "wall" if is_barred and not any(map(_informs, _SENTENCE.findall(body))) else None


def _informs(sentence: str) -> bool:
    """Whether it is a statement of the page's own, and not a heading, a menu or the wall's small print."""
    sentence = sentence.strip()
    if sentence.startswith("#") or len(sentence.encode()) < 24:
        return False
    if _DATE.search(sentence) and sentence.endswith((".", "。")):
        return True
    is_prose = sentence.endswith((".", "。")) or len(sentence.encode()) > 120
    return is_prose and not _WALL.search(sentence) and not _OF_A_WALL.search(sentence)
