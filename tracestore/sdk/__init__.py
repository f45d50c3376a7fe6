"""What an adapter is written with. docs/adapters.md shows a whole one."""

from tracestore.errors import UnreadableLog
from tracestore.sdk.adapter import Adapter, Decoder, Sample
from tracestore.sdk.records import Record, json_records
from tracestore.sdk.transcript import Action, SessionDraft, Transcript, Usage
from tracestore.sdk.values import parse_json, timestamp
from tracestore.util.content import Content

__all__ = [
    "Action",
    "Adapter",
    "Content",
    "Decoder",
    "Record",
    "Sample",
    "SessionDraft",
    "Transcript",
    "UnreadableLog",
    "Usage",
    "json_records",
    "parse_json",
    "timestamp",
]
