"""Field names, booleans, confidences and verdicts as people write them, in English and Japanese."""

from __future__ import annotations

import re
import unicodedata
from functools import lru_cache

_WORD_START = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_SEPARATORS = re.compile(r"[\W_]+")
_NUMBER = re.compile(r"(\d+(?:[.,]\d*)?|[.,]\d+) ?(%|パーセント|/ ?[1-9]\d*)?")
_ASIDE = re.compile(r"[(:,;。、—]| - |\. ")


def _by_spelling(**spellings: str) -> dict[str, str]:
    return {spelling: name for name, listed in spellings.items() for spelling in listed.split()}


_JAPANESE_FIELDS = _by_spelling(
    primary_source_found="一次情報 一次情報あり 一次情報確認 一次情報確認済み 一次情報有無 一次情報発見 "
    "一次ソース 一次ソースあり 一次ソース確認 一次ソース有無 一次資料 一次資料確認 一次情報源 1次情報 1次ソース",
    date_verified="日付確認 日付確認済 日付確認済み 日付検証 日付検証済み",
    factual_conflicts="矛盾 矛盾点 事実矛盾 食い違い",
    unsupported_claims="根拠ない主張 根拠なし 裏付けない主張 未確認主張",
    confidence="確信度 信頼度 自信度 確度",
    confidence_before="確信度前 信頼度前 事前確信度 思考前確信度",
    confidence_after="確信度後 信頼度後 事後確信度 思考後確信度",
    verify="検証 検証結果",
    verdict="判定 判定結果",
    status="ステータス 状態",
    reason="理由",
    additional_searches="追加検索 追加検索数 追加検索回数",
    deep_think_used="deepthink使用 深い思考 熟考",
    current_assessment="現状評価 現在評価 評価",
    confirmed_facts="確認済み事実 確認済事実 確定事実",
    uncertainties="不確実性 不確実な点 不明点",
    conflicting_evidence="矛盾する証拠 矛盾する情報",
    missing_information="不足情報 不足している情報",
    options="選択肢",
    recommended_next_action="次行動 次アクション 推奨アクション",
    importance="重要度",
    decision="採否 決定",
    title="タイトル 見出し 件名",
    query="検索語 検索クエリ クエリ",
    item="項目 案件",
    item_id="記事id ニュースid 項目id",
)
_BOOLEANS = _by_spelling(
    yes="true t yes y 1 1.0 on found verified confirmed ok はい 真 有 有り あり ある 済 済み 確認済 確認済み "
    "○ 〇 ◯ ✓ ✔ ✅",
    no="false f no n 0 0.0 off not_found unverified unconfirmed ng いいえ 偽 無 無し なし ない 未 未確認 × ✕ ✗ ✘ ❌",
)
_VERDICTS = _by_spelling(
    PASS="pass passed ok approve approved accept accepted verified supported 合格 通過 承認 パス 問題なし 可",
    RESEARCH_MORE="research_more researchmore more_research needs_research needs_more_research need_more_research "
    "追加調査 要追加調査 再調査 要再調査 要調査 調査継続 要確認 保留",
    REJECT="reject rejected fail failed ng refuted 不合格 却下 棄却 否認 不採用 不可 リジェクト",
)


@lru_cache(maxsize=4096)
def field_name(key: str) -> str:
    """`Primary Source Found`, `primarySourceFound` and `一次情報の有無` all give `primary_source_found`."""
    name = _SEPARATORS.sub("_", _WORD_START.sub("_", unicodedata.normalize("NFKC", key))).strip("_").lower()
    return name if name.isascii() else _JAPANESE_FIELDS.get(name.replace("の", "").replace("_", ""), name)


def as_bool(value: object) -> bool | None:
    """True or False, or None where the value is empty or says neither."""
    value = _only(value)
    if isinstance(value, (bool, int, float)):
        return bool(value) if value in (0, 1) else None
    if not isinstance(value, str):
        return None
    word = _BOOLEANS.get(_plain(value).rstrip(".。\ufe0f").replace(" ", "_"))
    return None if word is None else word == "yes"


def as_confidence(value: object) -> float | None:
    """A number from 0 to 1, from `0.91`, `"0,91"`, `91%`, `91` or `9/10`."""
    value = _only(value)
    if isinstance(value, str):
        if not (found := _NUMBER.fullmatch(_plain(value))):
            return None
        value = float(found[1].replace(",", "."))
        if unit := found[2]:
            value /= int(unit[1:]) if unit[0] == "/" else 100
            return round(value, 10) if value <= 1 else None
    if isinstance(value, bool) or not isinstance(value, (int, float)):
        return None
    if 0 <= value <= 1:
        return float(value)
    # A bare 4 may be out of 5, 10 or 100.
    return round(value / 100, 10) if 10 < value <= 100 else None


def as_verdict(value: object) -> str | None:
    """`PASS`, `RESEARCH_MORE` or `REJECT`. A remark after the word is ignored."""
    value = _only(value)
    if not isinstance(value, str):
        return None
    word = _ASIDE.split(_plain(value), maxsplit=1)[0]
    return _VERDICTS.get(_SEPARATORS.sub("_", word).strip("_"))


def _only(value: object) -> object:
    # Models sometimes wrap a single value in a list.
    return value[0] if isinstance(value, (list, tuple)) and len(value) == 1 else value


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text[:200]).strip().strip("\"'").lower()
