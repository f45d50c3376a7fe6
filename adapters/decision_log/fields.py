"""The names and values of hand-written fields."""

from __future__ import annotations

import re
import unicodedata
from functools import lru_cache
from typing import Any

from tracestore.sdk import Transcript, parse_json
from tracestore.sdk.by_hand import as_bool, as_confidence, field_name

Fields = dict[str, Any]


def by_spelling(**spellings: str) -> dict[str, str]:
    return {spelling: name for name, listed in spellings.items() for spelling in (name, *listed.split())}


# Only true synonyms, since two keys of one record must not end up as one.
_SYNONYMS = by_spelling(
    id="番号 no",
    session="セッション",
    session_id="sessionid セッションid",
    run_id="runid 実行id",
    action="アクション 行動 操作 動作 処理",
    kind="種別 種類",
    event="イベント",
    step="ステップ",
    tool="ツール ツール名",
    time="時刻 日時 時間",
    timestamp="time_stamp タイムスタンプ",
    input="入力",
    args="引数",
    output="出力",
    result="結果",
    text="本文 内容 テキスト",
    error="エラー",
    arm="群 実験群",
    model="モデル",
    tokens="トークン トークン数",
    input_tokens="prompt_tokens tokens_in 入力トークン 入力トークン数",
    output_tokens="completion_tokens tokens_out 出力トークン 出力トークン数",
    cache_read_tokens="cached_tokens",
    cost="cost_usd",
    verify="verification verify_status verify_result verification_status verification_result",
    deep_think_used="deepthink_used used_deep_think deep_think_使用",
    primary_source_found="primary_source has_primary_source found_primary_source verify_primary_source_found",
    date_verified="verify_date_verified",
)
VERIFY_FIELDS = ("primary_source_found", "date_verified", "factual_conflicts", "unsupported_claims")
THINK_LISTS = ("confirmed_facts", "uncertainties", "conflicting_evidence", "missing_information", "options")
CONFIDENCES = ("confidence", "confidence_before", "confidence_after")
BOOLEANS = ("primary_source_found", "date_verified", "deep_think_used")
COUNTS = ("additional_searches", "tokens", "input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")
KNOWN = frozenset(
    {*_SYNONYMS.values(), *VERIFY_FIELDS, *THINK_LISTS, *CONFIDENCES, *BOOLEANS, *COUNTS}
    | {"item", "item_id", "title", "reason", "status", "verdict", "query", "url", "results", "importance", "decision"}
    | {"thought", "current_assessment", "recommended_next_action", "deep_think", "usage"}
)
_NEVER_FREE_TEXT = frozenset(
    {
        *BOOLEANS,
        *CONFIDENCES,
        *COUNTS,
        "cost",
        "verify",
        "reason",
        "error",
        "tool",
        "outcome",
        "time",
        "ts",
        "timestamp",
    }
)
_NOTHING = frozenset(("-", "–", "—", "―", "?", "null", "none", "nil", "nan", "n/a", "na", "#n/a", "unknown", "不明"))
_STAYS_TEXT = re.compile(r"(?:^|_)(?:id|item|name|title|version|query|text|thought|content|message|code)$")
_DECIMAL = re.compile(r"[-+]?(?:(?:0|[1-9]\d{0,17})(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d\d?)?")
_DECIMAL_COMMA = re.compile(r"[-+]?(?:0,\d+|[1-9]\d*,(?:\d\d?|\d{4,}))")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(?:[,. ']\d{3})+")


@lru_cache(maxsize=4096)
def name_of(key: str) -> str:
    """The usual name of a field, whichever way it is spelled."""
    name = field_name(key)
    return _SYNONYMS.get(name, name)


def is_blank(name: str, value: Any) -> bool:
    """Whether a field has no value. "unknown" says so only where it could not be the value, as it can for an answer."""
    if type(value) is not str:
        return value is None
    return not value.strip() or (name in _NEVER_FREE_TEXT and value[:20].strip().lower() in _NOTHING)


def embedded(value: Any) -> Any:
    """The object or array that a cell or a string holds, else the value as it is."""
    return parse_json(value, value) if type(value) is str and value.startswith(("{", "[")) else value


def respelled(record: Fields, out: Transcript) -> Fields:
    """Known fields under their usual names, and every value as its type. What cannot be read is reported."""
    fields: Fields = {}
    for key, value in record.items():
        name = name_of(key)
        if is_blank(name, value):
            continue
        typed = _typed(name, value if _STAYS_TEXT.search(name) else embedded(value), out)
        if name not in KNOWN:
            fields[key.strip()] = typed
        elif fields.setdefault(name, typed) != typed:
            out.warn(f"`{name}` is given twice, and `{key:.40}` was not used")
    return fields


def _typed(name: str, value: Any, out: Transcript) -> Any:
    typed: Any
    if name in BOOLEANS:
        typed, wanted = as_bool(value), "true or false"
    elif name in CONFIDENCES:
        typed, wanted = as_confidence(_number(value, otherwise=value)), "a number from 0 to 1, or a percentage"
    elif name in COUNTS and type(value) is not list:
        typed, wanted = _count(value), "a whole number"
    elif name == "cost" and type(value) is str:
        typed, wanted = _number(value.strip("$ ")), "a number of US dollars"
    elif type(value) is not str or _STAYS_TEXT.search(name):
        return value
    else:
        return {"true": True, "false": False}.get(value[:20].strip().lower(), _number(value, otherwise=value))
    if typed is None:
        out.warn(f"`{name}` is `{value!s:.40}`, so it counts as unknown; write {wanted}")
    return typed


def _count(value: Any) -> int | None:
    if type(value) is str and _THOUSANDS.fullmatch(text := unicodedata.normalize("NFKC", value[:40]).strip()):
        value = re.sub(r"\D", "", text)
    number = _number(value, otherwise=value)
    return int(number) if type(number) in (int, float) and 0 <= number < 2**48 and number == int(number) else None


def _number(value: Any, otherwise: Any = None) -> Any:
    """The number that text spells. `007` may be a name and `1,234` two different numbers, so neither is one."""
    if type(value) is not str or len(value) > 40:
        return otherwise
    text = unicodedata.normalize("NFKC", value).strip().replace("−", "-")
    digits = text.removesuffix("%").rstrip()
    if _DECIMAL_COMMA.fullmatch(digits):
        digits = digits.replace(",", ".")
    if not _DECIMAL.fullmatch(digits):
        return otherwise
    if text.endswith("%"):
        return round(float(digits) / 100, 10)
    return int(digits) if digits.lstrip("+-").isdecimal() else float(digits)
