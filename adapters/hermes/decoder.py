"""Takes sessions out of database rows, exports, snapshots and gateway transcripts."""

from __future__ import annotations

import re
from pathlib import PurePath

from tracestore.adapters.hermes.lineage import Row, copies_parent, setting
from tracestore.adapters.hermes.messages import Messages
from tracestore.sdk import Decoder, Record, SessionDraft, Transcript, Usage, as_text

# The field by which a captured database row names its table.
TABLE = "hermes_table"
# Generations: each of these holds all that the one before it does.
_GATEWAY, _SNAPSHOT, _EXPORT, _DATABASE = range(4)
_GENERATED_ID = re.compile(r"\d{8}_\d{6}_[0-9a-f]{6}")
_LINEAGE = ("id", "source", "parent_session_id", "model_config", "started_at", "ended_at", "end_reason")


class HermesDecoder(Decoder):
    def __init__(self, out: Transcript) -> None:
        super().__init__(out)
        self._sessions: dict[str, Messages] = {}
        self._rows: dict[str, Row] = {}
        self._itemised: set[str] = set()  # Sessions whose main loop has rows in `session_model_usage`.

    def feed(self, record: Record) -> None:
        value = record.value
        if TABLE in value:
            self._table_row(value)
        elif "messages" in value:
            self._whole_session(value)
        elif value["role"] != "session_meta":
            self._messages(PurePath(record.path).name.partition(".")[0], _GATEWAY).add(value)

    def flush(self) -> None:
        for id, row in self._rows.items():
            if parent_id := as_text(row.get("parent_session_id")):
                self._relate(self._sessions[id], row, parent_id)

    def _messages(self, id: str, generation: int) -> Messages:
        session = self.out.session(id, _is_generated(id))
        if id not in self._sessions:
            session.generation = generation
            self._sessions[id] = Messages(self.out, session)
        return self._sessions[id]

    def _table_row(self, row: Row) -> None:
        table = row[TABLE]
        messages = self._messages(row["id" if table in ("opening", "sessions") else "session_id"], _DATABASE)
        if table == "opening":
            messages.begin(row.get("system_prompt"), row.get("started_at"))
        elif table == "messages":
            messages.add(row)
        elif table == "session_model_usage":
            _spend(messages.session, messages.session.key_for(row.get("model"), row.get("task")), row)
            if not row.get("task"):
                self._itemised.add(row["session_id"])
        else:
            self._describe(messages.session, row)

    def _whole_session(self, value: Row) -> None:
        exported = "started_at" in value
        id = value["id" if exported else "session_id"]
        # Exports that were appended to one file tell a session again, and the later telling replaces the earlier.
        if earlier := self._sessions.pop(id, None):
            earlier.withdraw()
        messages = self._messages(id, _EXPORT if exported else _SNAPSHOT)
        messages.session.started = value.get("session_start")
        messages.begin(value.get("system_prompt"), value.get("started_at"))
        for number, message in enumerate(value["messages"], start=1):
            try:
                messages.add(message)
            except (LookupError, TypeError, AttributeError) as error:
                self.out.warn(f"message {number} has an unexpected shape ({error!r:.80})")
        if exported:
            self._describe(messages.session, value)

    def _describe(self, session: SessionDraft, row: Row) -> None:
        session.started, session.title = row.get("started_at"), as_text(row.get("title"))
        session.status = "continued" if row.get("end_reason") == "compression" else None
        if row["id"] not in self._itemised:
            _spend(session, "total", row)
        self._rows[row["id"]] = {name: row.get(name) for name in _LINEAGE}

    def _relate(self, child: Messages, row: Row, parent_id: str) -> None:
        spawner = as_text(setting(row, "_delegate_from"))
        if parent_id in self._rows:
            is_copy = copies_parent(row, self._rows[parent_id])
            if is_copy:
                child.inherit_from(self._sessions[parent_id].session)
        else:
            is_copy = copies_parent(row, {}) or (child.lacks_its_start and row["source"] != "subagent")
        spawner = spawner or (None if is_copy else parent_id)
        child.session.parent = self.out.identify(spawner, _is_generated(spawner)) if spawner else None


def _is_generated(id: str) -> bool | None:
    """Hermes's own ids are the same in every source. None leaves any other to the usual rule."""
    return bool(_GENERATED_ID.search(id)) or None


def _spend(session: SessionDraft, key: str, row: Row) -> None:
    read, written = row.get("cache_read_tokens"), row.get("cache_write_tokens")
    total = (row.get("input_tokens") or 0) + (read or 0) + (written or 0)
    # The columns start at 0, and stay there when a provider reports nothing.
    if total or row.get("output_tokens"):
        free = 0.0 if row.get("cost_status") == "included" else None
        cost = row.get("actual_cost_usd") or row.get("estimated_cost_usd") or free
        session.spend(key, Usage(total, row.get("output_tokens"), read, written, row.get("model"), cost, total=True))
