"""Builds OTLP JSON for tests. Times are seconds into a scripted run, and ids are small numbers."""

import orjson

from tracestore.adapters.otlp.requests import any_value

BEGINNING = 1_787_000_000


def pairs(attributes):
    return [{"key": key, "value": any_value(value)} for key, value in attributes.items() if value is not None]


def as_json(value):
    return None if value is None else orjson.dumps(value).decode()


def nanoseconds(seconds):
    return str(BEGINNING * 10**9 + round(seconds * 1000) * 10**6)


def span(id, attributes, parent=None, trace=1, start=None, end=None, error=None, name="span"):
    """Unless told otherwise, span N runs from second N for half a second."""
    start = id if start is None else start
    built = {
        "traceId": f"{trace:032x}",
        "spanId": f"{id:016x}",
        "name": name,
        "startTimeUnixNano": nanoseconds(start),
        "endTimeUnixNano": nanoseconds(end or start + 0.5),
        "attributes": pairs(attributes),
    }
    if parent:
        built["parentSpanId"] = f"{parent:016x}"
    if error is not None:
        built["status"] = {"code": 2, "message": error}
    return built


def text(role, content):
    return {"role": role, "parts": [{"type": "text", "content": content}]}


def calling(*calls):
    parts = [{"type": "tool_call", "id": id, "name": name, "arguments": arguments} for id, name, arguments in calls]
    return {"role": "assistant", "parts": parts}


def answering(id, response):
    return {"role": "tool", "parts": [{"type": "tool_call_response", "id": id, "response": response}]}


def chat(id, sent=None, reply=None, tokens=100, more=None, **where):
    attributes = {
        "gen_ai.operation.name": "chat",
        "gen_ai.request.model": "scripted-1",
        "gen_ai.input.messages": as_json(sent),
        "gen_ai.output.messages": as_json(reply and [reply]),
        "gen_ai.usage.input_tokens": tokens,
        "gen_ai.usage.output_tokens": tokens and 10,
    }
    return span(id, attributes | (more or {}), name="chat scripted-1", **where)


def tool(id, name, arguments=None, result=None, call_id=None, **where):
    attributes = {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": name,
        "gen_ai.tool.call.id": call_id,
        "gen_ai.tool.call.arguments": as_json(arguments),
        "gen_ai.tool.call.result": result,
    }
    return span(id, attributes, name=f"execute_tool {name}", **where)


def agent(id, name="desk", more=None, end=99, **where):
    attributes = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": name, **(more or {})}
    return span(id, attributes, name=f"invoke_agent {name}", end=end, **where)


def request(*spans, resource=None):
    scoped = {"scope": {"name": "scripted"}, "spans": list(spans)}
    attributes = pairs({"service.name": "harbour-desk", **(resource or {})})
    return {"resourceSpans": [{"resource": {"attributes": attributes}, "scopeSpans": [scoped]}]}


def logs(*events, trace=1):
    """Each event is a span's id, a name and a body."""
    records = [
        {
            "timeUnixNano": nanoseconds(id + place / 100),
            "traceId": f"{trace:032x}",
            "spanId": f"{id:016x}",
            "eventName": name,
            "body": any_value(body),
        }
        for place, (id, name, body) in enumerate(events)
    ]
    return {"resourceLogs": [{"resource": {}, "scopeLogs": [{"scope": {}, "logRecords": records}]}]}


def research(trace=1):
    """A run with a failed fetch and a subagent, in the order in which an exporter sends its spans."""
    url = "https://port.example/notices/41"
    asked = [text("system", "Check before you answer."), text("user", "フェリーはいつ再開しますか？")]
    first = calling(("c1", "web_fetch", {"url": url}), ("c2", "ask_checker", {"claim": "4月6日"}))
    later = [*asked, first, answering("c1", "The tool failed."), answering("c2", "未確認です。")]
    return [
        chat(2, asked, first, parent=1, trace=trace),
        tool(3, "web_fetch", {"url": url}, call_id="c1", parent=1, error="HTTP 503", trace=trace),
        chat(6, [text("user", "4月6日")], text("assistant", "未確認です。"), tokens=7, parent=5, trace=trace),
        agent(5, "checker", parent=4, end=7, trace=trace),
        tool(4, "ask_checker", {"claim": "4月6日"}, "未確認です。", "c2", parent=1, end=7.5, trace=trace),
        chat(8, later, text("assistant", "再開日は確認できませんでした。"), parent=1, trace=trace),
        agent(1, more={"gen_ai.usage.input_tokens": 207}, end=9, trace=trace),
    ]
