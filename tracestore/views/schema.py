"""The tables of the views file. Users query the SQL views at the end; the tables beneath may change freely."""

from __future__ import annotations

import sqlite3
from typing import Any

from sqlite_utils import Database

from tracestore.log.events import SOURCE_ID_LENGTH


def _columns(text: str = "", integer: str = "", real: str = "", blob: str = "") -> dict[str, Any]:
    kinds = ((integer, int), (text, str), (real, float), (blob, bytes))
    return {name: kind for names, kind in kinds for name in names.split()}


# Name: primary key and columns.
_TABLES: dict[str, tuple[str, dict[str, Any]]] = {
    "meta": ("key", _columns("key value")),
    "sources": ("id", _columns("id path host format opening tags")),
    "links": ("link source", _columns("link source")),
    "tellings": ("stream", _columns("stream session parent")),
    "dirty": ("session", _columns("session", "clock")),
    "seen": ("path", _columns("path signature summary warnings")),
    "rates": ("model", _columns("model tiers")),
    "notes": ("session version", _columns("session key rule subject review text tags time opinions", "version")),
    "kept_tags": ("session", _columns("session tags")),
    "marks": ("mark sid", _columns(integer="mark sid yields borrowed")),
    "session_rows": (
        "sid",
        _columns(
            "id name title format parent started ended status tags blind path claim project",
            "sid steps length turns calls input_tokens output_tokens unpriced placeholders clock",
            "logged_cost",
        ),
    ),
    # Apart from session_rows, so that listing sessions reads few pages.
    "session_extras": ("sid", _columns(integer="sid", blob="spends marks")),
    "step_rows": (
        "sid n",
        _columns(
            "key item kind tool outcome time summary url verdict file command tests not_run stream source",
            "sid n turn inherited dropped duration_ms primary_source_found date_verified page_read version line",
            "confidence",
        ),
    ),
    "finding_rows": (
        "sid number",
        _columns("rule severity stage message help subject evidence key path", "sid number step line"),
    ),
    # For the rules across sessions. An entry with a message is a finding.
    "entry_rows": (
        "sid number",
        _columns(
            "rule key path time subject severity stage message help other_session",
            "sid number step line stale other_step",
            blob="data",
        ),
    ),
    "topic_rows": ("topic time sid number", _columns("time", "topic sid number")),
    "stale_topics": ("topic", _columns("since", "topic")),
    "unchecked_rows": ("sid number", _columns("rule reason", "sid number step failed")),
}
_INDEXES = {
    "sources": ["path", "opening"],
    "links": ["source"],
    "topic_rows": ["sid number"],
    "tellings": ["session", "parent"],
    "session_rows": ["id", "name", "parent", "started id"],
}

_FINDINGS = """
    select rule, severity, s.id as session, step, message, {}, stage, help, subject, key, f.path, line,
        (select nullif(review, '') from notes
            where session = s.id and key = f.key and rule = f.rule and subject = f.subject and review is not null
            order by version desc limit 1) as review, {}
    from {} f join session_rows s on s.sid = f.sid"""
# `body`, `priced` and `spent` are functions of the connection: bodies stay in the log, and prices load when asked for.
_VIEWS = {
    "sessions": """
        select id, name, format, parent, started, steps, input_tokens, output_tokens,
            case when unpriced then priced(sid) else round(logged_cost, 10) end as cost, tags,
            case when unpriced then priced(sid) is not null else 0 end as cost_estimated,
            title, ended, status, turns, calls, path, project, placeholders as output_tokens_partial
        from session_rows s""",
    "steps": f"""
        select s.id as session, n, turn, coalesce(item, 'turn ' || turn) as item, kind, tool, outcome, inherited, time,
            summary, body(stream, version, 0) as input, body(stream, version, 1) as output, url, confidence, verdict,
            primary_source_found, date_verified, page_read, duration_ms, dropped, key,
            (select path from sources where id = coalesce(source, substr(stream, 1, {SOURCE_ID_LENGTH}))) as path, line,
            file, command, tests, not_run, spent(s.sid, 'model', n, kind) as model,
            spent(s.sid, 'input_tokens', n, kind) as input_tokens,
            spent(s.sid, 'output_tokens', n, kind) as output_tokens, spent(s.sid, 'cost', n, kind) as cost
        from session_rows s join step_rows r on r.sid = s.sid""",
    # Each half has its own join, or SQLite would read all findings to answer for one session.
    "findings": f"""
        {_FINDINGS.format("evidence", "null as other_session, null as other_step", "finding_rows")}
        union all
        {_FINDINGS.format("json_array(step)", "other_session, other_step", "entry_rows")} where message is not null""",
    "unchecked": """
        select rule, s.id as session, step, reason, failed
        from unchecked_rows u join session_rows s on s.sid = u.sid""",
}


def create_schema(connection: sqlite3.Connection) -> None:
    database = Database(connection, execute_plugins=False)
    for name, (key, columns) in _TABLES.items():
        keys = key.split()
        statement = database.create_table_sql(name, columns, pk=keys[0] if len(keys) == 1 else keys)
        # Without a rowid the key is not stored a second time in an index.
        database.execute(statement.rstrip("; \n") + ("" if key == "sid" else " without rowid"))
    for name, indexes in _INDEXES.items():
        for index in indexes:
            database.table(name).create_index(index.split())
    database.execute("create index marks_borrowed on marks (sid) where borrowed")
    database.execute("create index entries_stale on entry_rows (stale) where stale")
    for name, query in _VIEWS.items():
        database.create_view(name, query)
