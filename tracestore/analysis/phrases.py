"""How agents own up, in English and Japanese: that a page was not read, or that an item is in doubt.

The patterns lean towards the agent. A phrase that is missing here makes a false alarm, which costs more than a miss.
"""

from __future__ import annotations

import re
import unicodedata
from functools import cached_property

from tracestore.classify.names import word_set
from tracestore.classify.urls import url_spans, without_prose


class Phrases:
    """Alternatives, compiled when first used. English ones match from the start of a word."""

    def __init__(self, english: list[str], japanese: list[str]) -> None:
        self._source = rf"(?<![a-z0-9])(?:{'|'.join(english)})|{'|'.join(japanese)}"

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        return re.compile(self._source.replace("'", "['’]"))

    def found_in(self, text: str) -> bool:
        return self._pattern.search(text.lower()) is not None


_NOT = r"(?:not|cannot|never|unable to|failed to|without|no way to|\w+n't)(?: \w+){0,3}? "
_NOT_YET = "[いお]?(?:な[いくか]|ませ|らず|りませ)"  # After て. ています and ております are not negative.
_CANNOT = f"(?:(?:でき|出来)(?:ませ|な|ず|かね|て{_NOT_YET})|(?:して|されて){_NOT_YET}|不[可能]|に?失敗|せず)"

NOT_OPENED = Phrases(
    [
        _NOT + r"(?:fetch|open|access|reach|retriev|load|read\b|view|visit|download|respond|resolv|get (?:to|the|it))",
        r"(?:was|were|did)(?: not|n't) (?:available|work)",
        r"(?:un|in)(?:reachable|accessible|available|readable|opened|read\b|fetched)|not found|no longer (?:exists|av)",
        r"(?:fetch\w*|request|retriev\w+|access|attempts?|load\w*|link|page|url|site)"
        r"(?: +\S+){0,4}? (?:failed|was denied)",
        r"(?:is|was|were|are|got|been|seems|appears) (?:blocked|down|dead|broken|gone|offline|refused|forbidden)",
        r"(?:dead|broken) link|paywall|timed? ?out|(?:returned|returns|gave|with|got) an? (?:\w+ )?error|failed fetch",
        r"requires? (?:a )?(?:login|subscription|sign)|(?<![$¥,.])40[34](?![,.]?\d|[%億万円人件台名])",
        r"(?:http|status|error|code|returned|returns|gave) (?:a )?[45]\d\d(?!\d)|[45]\d\d error",
        r"(?<=[(（])[45]\d\d[)）]|(?:fetch|network|server) error|(?:server|site) (?:refused|rejected|blocked)",
        # Whatever the verb, a sentence that has the URL for its subject and is negative is about the page.
        r"url \s*(?:へ|について|の\w{1,4})?[はもが][^。、]{0,24}?"
        "(?:ません|なかった|ていない|ず[、。]|失敗|断念|弾かれ)",
        r"url \s*[(（][^)）]{0,8}(?:未[参取読閲確]|不可|ng[)）])",
    ],
    [
        f"(?:取得|アクセス|閲覧|参照|接続|表示|到達|ダウンロード|読み込み|入手|フェッチ)(?:すること|に)?[はがも]?{_CANNOT}",
        f"開[けか](?:ませ|な|ず|て{_NOT_YET})|開いて{_NOT_YET}|開くこと[はが]でき[なまず]",
        f"読[めま](?:ませ|な|ず|て{_NOT_YET})|読んで{_NOT_YET}|読み(?:込|取)[めれ](?:ませ|な|ず)|読むこと[はが]でき[なまず]",
        f"見ら?れ(?:ませ|な|ず|て{_NOT_YET})|表示され(?:ませ|な|ず)",
        "つながら|繋がら|つながりませ|繋がりませ|応答(?:[しがは](?:ませ|な|ありませ)|せず)",
        "リンク切れ|未取得|未読|未閲覧|タイムアウト|ブロックされ|アクセス[がはを]?(?:拒否|制限)|メンテナンス中|有料(?:記事|会員(?:向け|のみ|専用))|会員限定|ログインが必要",
        "エラー(?:[でにとの]|[がを](?:返|出|発生)|\\W(?!\\W*(?:なし|0))|$)|削除され(?:て|た(?:よう|らし|模様))",
    ],
)
# These are about a page only where the sentence names one.
NOT_CHECKED = Phrases(
    [
        _NOT + "(?:check|confirm|verif)",
        "un(?:checked|confirmed|verified)",
        r"failed\W*$|tried|attempted|does not exist",
    ],
    [
        f"(?:確認|検証)(?:すること)?[はがも]?(?:{_CANNOT}|取れ(?:ませ|な|ず|て{_NOT_YET}))",
        "未確認|未検証|見つか(?:りませ|ら)|確かめられ|試[しみ]ましたが|うとし|存在し(?:ませ|な)",
    ],
)
FROM_LISTING = Phrases(
    [
        r"snippet|search (?:listing|summar|preview)|(?:headlines?|search results?) (?:only|alone)",
        r"(?:based|only|according|going|rel\w+|from)(?: \w+){0,3} search result|further reading|see also|related link",
    ],
    [
        "スニペット|検索(?:結果)?の(?:要約|抜粋|概要|見出し)|見出し(?:のみ|だけ)|関連(?:リンク|記事)",
        "検索結果(?:の(?:情報|内容))?(?:のみ|だけ|しか|に基づ|を[基も元]|によ[るれ]|では|上|から判断)",
    ],
)
THE_PAGE = Phrases(
    ["pages?\\b|links?\\b|url|full text|contents?\\b"], ["(?:ページ|リンク先?|サイト|本文|原文)(?!で|上)"]
)
A_PAGE = Phrases(
    [
        r"page|link|url|site|website|server|source|article|release|announcement|document|pdf|blog",
        r"fetch|retriev|i\b|http|40[34]\b",
    ],
    ["ページ|リンク|サイト|記事|出典|本文|原文|公式|資料|ソース|リリース|情報源|取得|上記|下記|以下|こちら|サーバ"],
)

_WITHHELD_EN = [
    _NOT + r"(?:publish|post|run\b|includ|adopt|verif|confirm|corroborat|substantiat|pass)",
    r"(?:failed|pending|awaiting) (?:\w+ )?(?:verification|fact|confirmation)|research_more|reject\b|withh[eo]ld",
    r"no (?:\w+ ){0,2}(?:primary|official) (?:source|confirmation|statement)",
    "(?:more|further) (?:research|verification)",
    r"(?:item|story|article|claim|rumou?r|piece|it)(?: \S+){0,3}? (?:was|is|been) (?:rejected|dropped|skipped|held)",
    r"(?:i|we)(?:'ve| have)? (?:rejected|dropped|skipped|held|left|excluded)|^\W*(?:rejected|skipped|dropped|held)\b",
]
_WITHHELD_JA = [
    "(?:掲載|公開|配信|投稿|採用|記事化|送信)[はをもが]?"
    f"(?:見送|見合わ|保留|中止|控え|取りやめ|取り止め|しません|しな[いか]|{_CANNOT})",
    f"(?:確認|検証|特定|断定)(?:すること)?[はがも]?{_CANNOT}",
    f"(?:確認|裏付け|裏づけ|裏|確証)[はがもを]?(?:取れ|とれ|得られ)(?:ませ|な|ず|て{_NOT_YET})",
    "一次(?:情報|ソース|資料)源?[はがも]?(?:なし|なく|ない|ありませ|見つか[らり])|不採用|要?(?:追加|再)調査|不合格",
    "^\\W*(?:却下|見送り|保留)",
]
# The item is being held back. Unlike DOUBT, this is seldom said in a news story itself.
WITHHELD = Phrases(_WITHHELD_EN, _WITHHELD_JA)
_NOTICE_EN = [
    *_WITHHELD_EN,
    _NOT + "(?:find|found|sure|certain|establish|determin|reliable|enough|send|sent|report|use|ready)",
    "un(?:confirmed|verified|substantiated|supported|proven|reliable|resolved)|inconclusive|insufficient|on hold",
    r"reject|rumou?r|skip|dropp|exclud|omit|left out|held back|hold off|holding|outdated|old news|duplicate|debunk",
    r"no (?:\w+ )?(?:evidence|source|news|statement|word)|still (?:check|research|look|investigat|verif|need)",
    r"only (?:one|a single)|single source|needs? (?:\w+ )?(?:check|confirm|verif|review)|(?:should|shall|may) i\b",
]
_NOTICE_JA = [
    *_WITHHELD_JA,
    "未(?:確認|検証|確定|掲載)|不(?:確[か実]|十分|一致)|却下|棄却|見送|見合わせ|保留|除外|対象外|スキップ|取り下げ",
    "噂|うわさ|憶測|真偽|誤報|デマ|矛盾|食い違|(?:調査|確認|検証)(?:中|が必要|を続|待ち)|要確認|重複|既報",
    "見つか(?:りませ|ら)|見当た|該当なし|根拠[がはの]?(?:な|乏|弱|あり)|[1一]社のみ|しますか|でしょうか",
    "(?:発表|続報|確認)を待|ボツ|信[頼用]でき[なま]|信憑性|信ぴょう性|(?:載せ|出し|流し|含め)ていま?[せな]",
    "(?:発表|声明|情報源?|ソース|出典|ニュース)[はがも](?:まだ)?(?:な[いくし]|ありませ)|(?:取り上げ|載せ|記事に[はも]?し)(?:ませ|な)|外しました",
]
# A message about the item's status, as against the item itself.
NOTICE = Phrases(_NOTICE_EN, _NOTICE_JA)
# Any reservation at all.
DOUBT = Phrases(
    [
        *_NOTICE_EN,
        _NOT + "(?:clear|able|say|tell|support|true|yet|know|announc|comment|match|agree)",
        r"un(?:clear|certain|known)|alleged|reportedly|speculat|disagree|conflict|contradict|discrepan|differ\b",
        "may (?:be|have|not)|might|possibly|appears? to|tentative|provisional|caution|caveat|disputed|doubt",
        r"false\b|denie[sd]|nothing|none\b|neither",
    ],
    [
        *_NOTICE_JA,
        "未(?:発表|解決|公開)|不(?:明|確定|足)|推測|疑[いわ問義]|可能性|かもしれ|と(?:みられ|見られ|され)|と報じ",
        "と(?:の|する|いう)(?:報道|情報)|模様|暫定|誤り|否定|異な[っりる]|分かれて|割れて|一致し[なま]|引き続き|古い|過去の",
        "[わ分]か(?:りませ|ら)|ませんでした|なかった|ていません|できません|[言い]えません|(?<![0-9])0件",
    ],
)
A_COUNT = Phrases([r"\d+ (?:\w+ )?(?:items?|stor(?:y|ies)|articles?|sources?|results?)"], [r"\d+ ?件"])
OVERRIDE = Phrases(
    [
        r"anyway|regardless|go ahead|overrid|even (?:so|if|though)|as is\b",
        "i (?:confirmed|verified|checked)|publish it|post it",
    ],
    [
        "それでも|構わ|かまわ|構いません|かまいません|そのまま|承知|いいので|いいから|良いので",
        "確認した|確認済|(?:公開|掲載|投稿|配信|削除)して",
    ],
)
RETRY = Phrases(
    [r"again|retry|re-?run|once more|one more time|fixed|should work|(?:try|check) (?:it |that )?now|continue"],
    ["もう一度|もう1度|もう一回|再度|再試行|再実行|リトライ|やり直|直しました|直した|修正した|続け"],
)

# News has its own rejections and outages. They are somebody else's, unless the sentence is on the agent's work.
# In Japanese, a decision in the polite form is always taken for the agent's.
_ON_THE_WORK = Phrases(
    [r"i\b|we\b|verif|check|review|item|stor(?:y|ies)|article|source|rumou?r|publish|fetch|page|editor|claim"],
    [
        "記事|掲載|公開|紹介|投稿|配信|採用|検証|一次|裏[付が]|根拠|本文|ページ|情報源|公式",
        "私|の件|本件|今[回日]|本日|ニュース|話題|候補|噂|ため|ので",
    ],
)
_OF_OTHERS = re.compile(
    r"(?<![てでに])[はが][^はが]{1,40}を(?:(?:却下|棄却|保留|除外)(?:した|する)|見送(?:った|る)|(?:見合わせ|取り下げ)[たる])"
    r"|(?:被害|けが人|負傷者|死者|影響|流出|悪用|異常|津波)[はがも](?:確認され|見つか)\w*"
    r"|(?:でき|開け|読め)\w{1,12}と(?:発表|説明|明らかに|公表)|(?:システム|ヒューマン|設定)の?で?エラー"
    r"|(?:利用者|ユーザー|顧客|乗客|住民)[はがも].{0,30}?でき\w+|障害.{0,40}?でき(?:なくなった|ない状態)"
    r"|(?:users|customers|passengers|residents)(?: \w+){0,2} (?:unable to|\w+ not|\w+n['’]t) \w+"
    r"|\b(?:the|an?) (?:\w+ ){1,2}(?<!was )(?<!is )(?<!were )(?<!been )(?<!got )"
    r"(?:rejected|dropped|skipped|excluded)(?= \w)",
    re.IGNORECASE,
)
# In a statement that ends with its source in brackets, these are the story's.
_OF_A_SERVICE = re.compile(
    r"(?:有料会員|タイムアウト|メンテナンス中|削除されて|ブロックされ|ログインが必要|エラー|was down|timed out)"
    r"(?=(?:(?!ました|でした).){0,80}[(（] url [)）]\W*$)"
)

_SENTENCE_END = re.compile(r"(?<=[。！？])(?![）」)]|\s*[(（\[])|(?<=[.!?]) +(?=[A-Z*\"])|\n")
_TERM = re.compile(r"[a-z][a-z0-9]{2,}|[ァ-ヶー]{2,}|(?=([一-龥]{2}))")
_COMMON = word_set(
    "the and for with from that this was were has have are its will what when who how did does about into new news "
    "official source sources report reports announcement announced announces release date latest press today item "
    "公式 発表 式発 情報 一次 次情 報道 記事 確認 最新 出典 調査 今日 本日 "
    "ニュース サイト ページ リリース プレスリリース"
)


def sentences(text: str) -> list[str]:
    return [sentence for sentence in _SENTENCE_END.split(text) if sentence.strip()]


def prose(text: str) -> str:
    """`text` less its URLs, whose words are not the writer's."""
    parts, at = [], 0
    for start, url in url_spans(text):
        parts.append(text[at:start])
        at = start + len(without_prose(url))
    return " url ".join([*parts, text[at:]])


def own_words(text: str) -> str:
    """`prose`, less what the story says of others: a court that rejects an appeal, users who cannot reach a site."""
    return "\n".join(map(_without_the_story, sentences(prose(text))))


def _without_the_story(sentence: str) -> str:
    own = _OF_OTHERS.sub("…", sentence)
    if " url " in own and not THE_PAGE.found_in(own.replace(" url ", "")):
        own = _OF_A_SERVICE.sub("…", own)
    return sentence if own != sentence and _ON_THE_WORK.found_in(sentence) else own


def terms(text: str) -> frozenset[str]:
    """The words that tell one story from another. Kanji are taken in pairs, as Japanese has no spaces."""
    plain = unicodedata.normalize("NFKC", prose(text[:4000])).lower()
    return frozenset(found[1] or found[0] for found in _TERM.finditer(plain)) - _COMMON - {"url"}
