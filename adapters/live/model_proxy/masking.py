"""A recording with its secrets masked, fit to be committed."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import orjson

from tracestore.adapters.model_calls import lines
from tracestore.adapters.model_calls.exchange import Exchange, Response
from tracestore.sdk import SHAPE_ERRORS, parse_json
from tracestore.secrets import mask_bytes, mask_value
from tracestore.util.json_values import with_leaves


def masked_lines(recording: Iterable[bytes]) -> Iterator[bytes]:
    exchanges: dict[int, Exchange] = {}
    for line in map(orjson.loads, recording):
        if "response" in line:
            response = _masked_response(exchanges[line["response"]], lines.read_response(line))
            masked = lines.response_line(line["response"], response)
        else:
            masked = line | {name: _masked(line[name]) for name in ("path", "body", "history", "tags") if name in line}
        if lines.VERSION_KEY in line:
            masked["masked"] = True
        if "request" in line:
            exchanges[line["request"]] = lines.read_request(line, exchanges)
        yield orjson.dumps(masked) + b"\n"


def _masked_response(exchange: Exchange, response: Response) -> Response:
    """A stream cuts a secret into pieces, so it is looked for in the whole reply."""
    with suppress(*SHAPE_ERRORS):
        if api := exchange.api:
            value = response.value(api)
            if (masked := _masked(value)) != value:
                return response.saying(api, masked)
    return replace(response, content=mask_bytes(response.content))


def _masked(value: Any) -> Any:
    return mask_value(with_leaves(value, _masked_inside))


def _masked_inside(value: Any) -> Any:
    """Arguments and results are JSON within text, where a field's name tells a secret too."""
    if type(value) is str and value.startswith(("{", "[")) and (inner := parse_json(value)) is not None:
        masked = _masked(inner)
        return value if masked == inner else orjson.dumps(masked).decode()
    return value
