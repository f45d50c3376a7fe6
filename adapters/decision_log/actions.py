"""A record per action: finds which key plays which role, and writes the step."""

from __future__ import annotations

import re
from collections import defaultdict
from functools import lru_cache
from typing import Any

from tracestore.adapters.decision_log.fields import Fields, by_spelling, embedded, is_blank, name_of, respelled
from tracestore.adapters.decision_log.leftovers import account_for
from tracestore.adapters.native_lines import CALL_KINDS, LINE_KINDS, OUTCOMES, USAGE_KEYS, Line, LineWriter, as_id
from tracestore.sdk import SessionDraft, Transcript, as_text, timestamp
from tracestore.sdk.by_hand import as_bool, field_name

# The keys that may play each role, likeliest first.
ROLES = {
    role: tuple(keys.split())
    for role, keys in {
        "session": "session session_id run_id trace_id conversation_id thread_id run episode_id episode",
        "item": "item item_id news_id article_id story_id task_id",
        "tool": "tool tool_name function",
        "kind": "kind action type event action_type event_type step step_type stage phase op role",
        "time": "time ts timestamp datetime created_at started_at at date",
        "ended": "ended ended_at finished_at",
        "input": "input args arguments params parameters payload data",
        "output": "output result response",
        "text": "text",
        "outcome": "outcome",
        "error": "error",
        "call": "call_id tool_call_id",
        "parent": "parent parent_session parent_run_id",
    }.items()
}
ROLE_KEYS = frozenset(key for keys in ROLES.values() for key in keys)
KIND_OF = {kind: kind for kind in LINE_KINDS} | by_spelling(
    prompt="user user_message user_input question task request 質問 依頼 指示",
    answer="final_answer final final_response response reply 回答 最終回答 応答",
    message="assistant assistant_message メッセージ",
    context="system system_prompt",
    reasoning="推論",
    error="exception エラー",
    plan="planning 計画",
    search="web_search websearch 検索 追加検索",
    fetch="web_fetch webfetch 取得 ページ取得 閲覧",
    think="thought thinking deep_think deepthink 思考 熟考",
    verify="verification 検証",
    review="final_review レビュー",
    delegate="委任",
    tool="tool_call tool_use call function_call",
    result="tool_result tool_output tool_response function_call_output observation 結果",
)
_OUTCOME_OF = by_spelling(
    ok="success succeeded done completed 成功",
    error="failed failure fail timeout 失敗 エラー",
    pending="running started",
    cancelled="canceled aborted 中止",
)
_NATIVE_ONLY = frozenset(("details", "child", "within", "inherited", "dropped", "parallel", "tracestore"))
_TAGS = frozenset(("arm", "variant", "experiment", "score", "reward", "correct"))
# These differ on every record. Among a call's arguments they would hide that it is a repeat.
_BOOKKEEPING = frozenset(("step", "seq", "duration", "duration_ms", "elapsed_ms", "latency_ms"))
_TEXT_KEYS = ("text", "content", "message", "query")
_DAY_NUMBER, _DAY_OF_EPOCH = re.compile(r"\d{5}(\.\d+)?"), 25569
_SERIAL = re.compile(r"[\d.]+|[0-9a-f-]{32,36}", re.IGNORECASE)


@lru_cache(maxsize=1024)
def kind_of(word: str) -> str | None:
    return KIND_OF.get(field_name(word), KIND_OF.get(word.strip()))


def find_roles(record: Fields) -> dict[str, str]:
    """The record's own key for each role that it has."""
    keys = {name_of(key): key for key, value in reversed(record.items()) if not is_blank(name_of(key), value)}
    found = {}
    for role, names in ROLES.items():
        fitting = [keys[name] for name in names if name in keys and _fits(role, record[keys[name]])]
        if fitting and role == "kind":
            found[role] = min(fitting, key=lambda key: _vagueness(record[key]))
        elif fitting:
            found[role] = fitting[0]
    if "kind" in found and "tool" not in found and kind_of(record[found["kind"]]) in ("tool", "result"):
        # In {"type": "tool_call", "name": "search"} another key names the tool.
        named = [keys[name] for name in ("name", "action") if name in keys and keys[name] != found["kind"]]
        if named and _fits("tool", record[named[0]]):
            found["tool"] = named[0]
    if "kind" in found and "tool" in found and kind_of(record[found["kind"]]) is None:
        # In {"tool": "browser", "action": "click"} the action is an argument.
        del found["kind"]
    return found


def _fits(role: str, value: Any) -> bool:
    if role in ("kind", "tool"):
        return type(value) is str and len(value) < 100 and not _SERIAL.fullmatch(value.strip())
    return as_id(value) is not None if role in ("session", "item", "call", "parent") else True


def _vagueness(word: str) -> int:
    return {"result": 0, "tool": 2, None: 3}.get(kind_of(word), 1)


def split(record: Fields) -> tuple[Fields, Fields]:
    """The value of each role, and the other fields."""
    keys = find_roles(record)
    rest = {key: value for key, value in record.items() if key not in keys.values()}
    roles = {role: record[key] for role, key in keys.items()}
    if "session" not in roles and "item" in roles:
        roles["session"] = roles["item"]
    if "session" in roles:
        roles["session"] = _name(roles["session"])
        roles["tags"] = {"id": roles["session"], name_of(keys.get("session") or keys["item"]): roles["session"]}
    # A tool that we do not know may well take an `id` or a `level`.
    is_known = kind_of(roles.get("tool") or roles.get("kind") or "") is not None
    for key, value in list(rest.items()):
        if name_of(key) == "id" and "item" not in roles and type(value) is str and not _SERIAL.fullmatch(value):
            roles["label"] = value.strip() or None
        if name_of(key) in _BOOKKEEPING or (is_known and name_of(key) in ("id", "level")):
            del rest[key]
    return roles, rest


def uniqueness(roles: Fields) -> bool | None:
    """An item is worked on in both arms of an experiment, so even a UUID does not make it one session."""
    return False if _name(roles.get("item")) == _name(roles["session"]) else None


def _name(value: Any) -> str | None:
    return as_id(value.strip() if type(value) is str else value)


class ActionWriter:
    """Respells an action as a native line."""

    def __init__(self, out: Transcript, lines: LineWriter) -> None:
        self.out = out
        self._lines = lines
        # By session: the calls that have no result yet, as (key, tool, call id).
        self._open: defaultdict[str, list[tuple[str, str, str | None]]] = defaultdict(list)

    def session_of(self, roles: Fields) -> SessionDraft:
        return self.out.session(str(_name(roles["session"])), uniqueness(roles))

    def write(self, roles: Fields, rest: Fields) -> None:
        if _name(roles.get("session")) is None:
            self.out.warn("the record names no session")
            return
        session = self.session_of(roles)
        line: Line = {key: rest.pop(key) for key in _NATIVE_ONLY & rest.keys()}
        rest = respelled(rest, self.out)
        self._describe(session, roles, rest)
        kind = roles.get("as") or kind_of(roles.get("kind") or "")
        line |= {role: _time(roles.get(role), self.out) for role in ("time", "ended")}
        line |= {"usage": self._usage(rest), "outcome": _outcome(roles, rest), "output": _output(roles)}
        if kind == "result":
            self._complete(session, roles, line, rest)
        else:
            self._add(session, roles, line | {"kind": kind}, rest)

    def _add(self, session: SessionDraft, roles: Fields, line: Line, rest: Fields) -> None:
        word, kind = roles.get("kind"), line["kind"]
        if kind in ("session", "usage"):
            kind = line["kind"] = None
        tool = roles.get("tool") or (word if kind is None or kind in CALL_KINDS else None)
        given = embedded(roles.get("input"))
        if kind in CALL_KINDS and kind != "tool":
            rest = _opened(rest, kind)
        line |= {
            "kind": kind,
            "tool": tool and tool.strip(),
            "item": _name(roles.get("item")),
            "text": roles.get("text"),
        }
        line["input"] = respelled(given, self.out) if isinstance(given, dict) and kind != "tool" and kind else given
        if not tool and line["text"] is None:
            line["text"] = _text_among(rest, line, kind)
        if not roles.get("tool") and kind not in set(CALL_KINDS) - {"tool"}:
            account_for(session, line, rest, is_call=bool(tool))
        line["id"] = _name(roles.get("id")) or session.key_for(roles, rest)
        # "tool" says only that it is a call, which leaves the classifier free to know better.
        self._lines.step(session, line | {"kind": None} if kind == "tool" else line, rest)
        if tool and line["output"] is None:
            waiting = self._open[session.id]
            waiting.append((line["id"], tool.strip(), _name(roles.get("call") or roles.get("label"))))
            del waiting[:-100]

    def _describe(self, session: SessionDraft, roles: Fields, rest: Fields) -> None:
        tags = roles.get("tags", {}) | {key: rest.pop(key) for key in list(rest) if name_of(key) in _TAGS}
        if "arm" in tags and session.tags.get("arm", tags["arm"]) != tags["arm"]:
            self.out.warn(f"`{session.name:.40}` is in two arms and reads as one session; give each run its own id")
        session.tags |= tags
        session.title = as_text(roles.get("title")) or session.title
        if parent := _name(roles.get("parent")):
            session.parent = self.out.identify(parent)

    def _complete(self, session: SessionDraft, roles: Fields, line: Line, rest: Fields) -> None:
        """Joins a result that has a record of its own to the call with its id, else the latest of its tool."""
        waiting, tool = self._open[session.id], roles.get("tool")
        call = _name(roles.get("call") or roles.get("label"))
        fitting = [w for w in waiting if call and w[2] == call] or [w for w in waiting if tool in (None, w[1])]
        if not fitting:
            self.out.warn("a result whose call is not in this log")
            return
        waiting.remove(fitting[-1])
        key = fitting[-1][0]
        given = (line["output"], roles.get("text"), roles.get("input"))
        output = next((value for value in given if value is not None), None)
        details = line.get("details", rest or None) if output is not None else None
        session.result(
            key, (rest or None) if output is None else output, line["outcome"] or "ok", line["time"], details
        )
        self._lines.spend(session, key, line)

    def _usage(self, rest: Fields) -> Fields | None:
        usage = respelled(rest.pop("usage"), self.out) if isinstance(rest.get("usage"), dict) else {}
        if usage or any(key in rest for key in USAGE_KEYS if key != "model"):
            usage |= {key: rest.pop(key) for key in USAGE_KEYS if key in rest}
        return usage or None


def _opened(rest: Fields, kind: str) -> Fields:
    """The fields beside an action, with those in a second payload or under the action's own name."""
    inner: Fields = {}
    outer = dict(rest)
    for key, value in rest.items():
        if isinstance(value, dict) and (name_of(key) in ROLES["input"] or kind_of(key) == kind):
            inner |= outer.pop(key)
    return inner | outer


def moment(value: Any) -> str | None:
    time = timestamp(value)
    if time is not None and time > "1974":
        return time
    # A small number is no moment in 1970. From 2000 to 2099, spreadsheets number the days so.
    day = float(value) if _DAY_NUMBER.fullmatch(str(value)) else 0
    return timestamp(round((day - _DAY_OF_EPOCH) * 86400)) if 36526 <= day < 73051 else None


def _time(value: Any, out: Transcript) -> str | None:
    time = moment(value)
    if value is not None and time is None:
        out.warn(f"the time `{value!s:.40}` is unclear and was left out; write it like 2026-01-31 09:00:00")
    return time


def _outcome(roles: Fields, rest: Fields) -> str | None:
    if _has_error(roles):
        return "error"
    value = roles.get("outcome")
    if kind_of(roles.get("tool") or roles.get("kind") or "") == "verify" and value not in (None, *OUTCOMES):
        rest.setdefault("verdict", value)
    elif value is not None:
        outcome = _OUTCOME_OF.get(str(value).strip().lower())
        if outcome or (fine := as_bool(value)) is not None:
            return outcome or ("ok" if fine else "error")
        rest["outcome"] = value
    failed = rest.get("ok") is False or rest.get("success") is False or rest.get("is_error") is True
    return "error" if failed or str(rest.get("status")).lower() in ("error", "timeout") else None


def _has_error(roles: Fields) -> bool:
    return bool(roles.get("error")) and as_bool(roles["error"]) is not False


def _output(roles: Fields) -> Any:
    explains = _has_error(roles) and as_bool(roles["error"]) is None
    return roles.get("output", roles["error"] if explains else None)


def _text_among(rest: Fields, line: Line, kind: str | None) -> Any:
    """The text of a prompt or an answer that has it under another key, or inside its payload."""
    for fields in (rest, line["input"], line["output"]):
        for key in list(fields) if isinstance(fields, dict) else ():
            if name_of(key) in _TEXT_KEYS or kind_of(key) == kind:
                if fields is rest:
                    return rest.pop(key)
                text = fields[key]
                line["details"], line["input"], line["output"] = fields if len(fields) > 1 else None, None, None
                return text
    misplaced = "output" if kind in ("prompt", "context") else "input"
    return line.pop(misplaced) if line["input"] is None or line["output"] is None else None
