"""What an adapter is written with. docs/adapters.md shows a whole one."""

from tracestore.errors import TracestoreError, UnreadableLog
from tracestore.log.actions import ActionKind
from tracestore.model import PARENT_TAG, BlindSpot, Kind, Outcome
from tracestore.sdk.adapter import SHAPE_ERRORS, Adapter, Decoder, Sample
from tracestore.sdk.blobs import blob_lines
from tracestore.sdk.records import TORN, Record, json_records
from tracestore.sdk.transcript import Action, SessionDraft, Transcript, Usage
from tracestore.sdk.values import as_text, parse_json, timestamp
from tracestore.util.content import Content, decode_line

__all__ = [
    "PARENT_TAG",
    "SHAPE_ERRORS",
    "TORN",
    "Action",
    "ActionKind",
    "Adapter",
    "BlindSpot",
    "Content",
    "Decoder",
    "Kind",
    "Outcome",
    "Record",
    "Sample",
    "SessionDraft",
    "TracestoreError",
    "Transcript",
    "UnreadableLog",
    "Usage",
    "as_text",
    "blob_lines",
    "decode_line",
    "json_records",
    "parse_json",
    "timestamp",
]
