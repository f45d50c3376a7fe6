"""Each API's stream of events as one reply, and one reply as a stream."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import Any

import orjson

from tracestore.sdk import parse_json

Json = dict[str, Any]

# A chat stream may repeat these in every chunk. Its other texts come in pieces.
_SAID_WHOLE = frozenset({"role", "id", "type", "name", "format"})
_LAST_OF_A_RESPONSE = ("response.completed", "response.incomplete", "response.failed")
_AT_FIRST: dict[str, Json] = {"message": {"content": []}, "function_call": {"arguments": ""}}


def read_events(stream: bytes) -> Iterator[Json]:
    for event in re.split(rb"\r?\n\r?\n", stream):
        data = b"\n".join(line[5:] for line in event.splitlines() if line.startswith(b"data:"))
        if data and type(value := parse_json(data)) is dict:
            yield value


def join_chat(events: Iterable[Json]) -> Json:
    reply: Json = {}
    choices: dict[int, Json] = {}
    for event in events:
        reply |= {name: value for name, value in event.items() if value}
        for piece in event.get("choices") or ():
            index = piece.get("index") or 0
            choice = choices.setdefault(index, {"index": index, "message": {"role": "assistant"}})
            choice["finish_reason"] = piece.get("finish_reason") or choice.get("finish_reason")
            _add_delta(choice["message"], piece.get("delta") or {})
    return reply | {"object": "chat.completion", "choices": [choices[index] for index in sorted(choices)]}


def _add_delta(whole: Json, delta: Json) -> None:
    for name, value in delta.items():
        if type(value) is dict:
            _add_delta(whole.setdefault(name, {}), value)
        elif type(value) is list:
            for piece in value:
                _add_piece(whole.setdefault(name, []), piece)
        elif type(value) is str and name in whole and (name not in _SAID_WHOLE or value != whole[name]):
            whole[name] += value
        elif value is not None:
            whole[name] = value


def _add_piece(entries: list[Any], piece: Any) -> None:
    """Some servers give every call the index 0, or none, so a new id begins a new call too."""
    if type(piece) is not dict or not {"index", "function"} & piece.keys():
        entries.append(piece)
        return
    same = (entry for entry in reversed(entries) if entry.get("index") == piece.get("index"))
    entry = next(same, None)
    if entry is None or (piece.get("id") and entry.get("id") not in (None, "", piece["id"])):
        entries.append(entry := {})
    _add_delta(entry, piece)


def split_chat(reply: Json) -> bytes:
    def chunks() -> Iterator[Json]:
        head = {name: value for name, value in reply.items() if name != "usage"} | {"object": "chat.completion.chunk"}
        for choice in reply["choices"]:
            delta, index = dict(choice["message"]), choice.get("index", 0)
            if delta.get("tool_calls"):
                delta["tool_calls"] = [call | {"index": at} for at, call in enumerate(delta["tool_calls"])]
            yield head | {"choices": [{"index": index, "delta": delta, "finish_reason": None}]}
            yield head | {"choices": [{"index": index, "delta": {}, "finish_reason": choice.get("finish_reason")}]}
        if reply.get("usage"):
            yield head | {"choices": [], "usage": reply["usage"]}

    return b"".join(b"data: %b\n\n" % orjson.dumps(chunk) for chunk in chunks()) + b"data: [DONE]\n\n"


def join_message(events: Iterable[Json]) -> Json:
    reply: Json = {}
    blocks: dict[int, Json] = {}
    for event in events:
        match event.get("type"):
            case "message_start":
                reply = event["message"]
            case "content_block_start":
                blocks[event["index"]] = event["content_block"]
            case "content_block_delta":
                block, delta = blocks[event["index"]], event["delta"]
                if "citation" in delta:
                    block["citations"] = [*(block.get("citations") or ()), delta["citation"]]
                for name in delta.keys() - {"type", "citation"}:
                    block[name] = (block.get(name) or "") + (delta[name] or "")
            case "message_delta":
                counts = {name: count for name, count in (event.get("usage") or {}).items() if count is not None}
                reply |= event["delta"] | {"usage": (reply.get("usage") or {}) | counts}
            case "error":
                reply["error"] = event["error"]
    for block in blocks.values():
        if text := block.pop("partial_json", None):
            block["input"] = parse_json(text, text)
    return reply | {"content": [*(reply.get("content") or ()), *blocks.values()]}


def split_message(reply: Json) -> bytes:
    events: list[Json] = [{"type": "message_start", "message": reply | {"content": [], "stop_reason": None}}]
    for index, block in enumerate(reply["content"]):
        texts = [name for name in ("text", "thinking", "signature") if name in block]
        deltas = [{"type": f"{name}_delta", name: block[name]} for name in texts]
        start = block | dict.fromkeys(texts, "")
        if "input" in block:
            deltas.append({"type": "input_json_delta", "partial_json": orjson.dumps(block["input"]).decode()})
            start["input"] = {}
        events.append({"type": "content_block_start", "index": index, "content_block": start})
        events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        events.append({"type": "content_block_stop", "index": index})
    end = {name: reply.get(name) for name in ("stop_reason", "stop_sequence")}
    events += [{"type": "message_delta", "delta": end, "usage": reply.get("usage") or {}}, {"type": "message_stop"}]
    return _named(events)


def join_response(events: Iterable[Json]) -> Json:
    reply: Json = {}
    items = []
    for event in events:
        if event.get("type") == "response.output_item.done":
            items.append(event["item"])
        elif event.get("type") == "error":
            reply["error"] = event.get("error") or event
        elif event.get("type") in _LAST_OF_A_RESPONSE:
            reply = {"status": event["type"].partition(".")[2]} | event["response"]
    return reply | {"output": reply.get("output") or items}


def split_response(reply: Json) -> bytes:
    begun: Json = reply | {"status": "in_progress", "output": [], "usage": None}
    events: list[Json] = [{"type": "response.created", "response": begun}]
    for index, item in enumerate(reply["output"]):
        events += [event | {"output_index": index} for event in _item_events(item)]
    last = f"response.{reply.get('status')}"
    events.append({"type": last if last in _LAST_OF_A_RESPONSE else "response.completed", "response": reply})
    return _named(event | {"sequence_number": number} for number, event in enumerate(events))


def _item_events(item: Json) -> Iterator[Json]:
    empty = _AT_FIRST.get(item["type"], {})
    place = {"item_id": item.get("id")}
    yield {"type": "response.output_item.added", "item": item | empty}
    if "arguments" in empty:
        yield {"type": "response.function_call_arguments.delta", "delta": item["arguments"], **place}
        yield {"type": "response.function_call_arguments.done", "arguments": item["arguments"], **place}
    for index, part in enumerate(item["content"] if "content" in empty else ()):
        place["content_index"] = index
        yield {"type": "response.content_part.added", "part": part | ({"text": ""} if "text" in part else {}), **place}
        if "text" in part:
            yield {"type": "response.output_text.delta", "delta": part["text"], "logprobs": [], **place}
            yield {"type": "response.output_text.done", "text": part["text"], "logprobs": [], **place}
        yield {"type": "response.content_part.done", "part": part, **place}
    yield {"type": "response.output_item.done", "item": item}


def _named(events: Iterable[Json]) -> bytes:
    return b"".join(b"event: %b\ndata: %b\n\n" % (event["type"].encode(), orjson.dumps(event)) for event in events)
