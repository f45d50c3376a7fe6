"""LangChain's message lists, and the checkpoints that LangGraph keeps of them."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from tracestore.adapters.langchain.decoder import THREAD, LangChainDecoder, holds_messages
from tracestore.adapters.sqlite_rows import columns
from tracestore.sdk import Adapter, Sample

# A list may open with plain messages of the application's own.
_VALUES_TO_TRY = 5


class LangChain(Adapter):
    name = "langchain"
    description = "LangChain messages, and LangGraph's SQLite checkpoints"
    order = 70
    decoder = LangChainDecoder

    def sniff(self, sample: Sample) -> bool:
        return THREAD in sample.first or any(map(holds_messages, islice(sample.values(), _VALUES_TO_TRY)))

    def sniff_database(self, database: sqlite3.Connection) -> bool:
        return {"thread_id", "checkpoint_ns", "checkpoint_id", "checkpoint"} <= columns(database, "checkpoints")

    def database_parts(self, database: sqlite3.Connection) -> Iterator[tuple[str, Iterable[dict[str, Any] | bytes]]]:
        from tracestore.adapters.langchain.checkpoints import thread_rows

        for (thread,) in database.execute("select distinct thread_id from checkpoints order by 1").fetchall():
            yield str(thread), thread_rows(database, thread)
