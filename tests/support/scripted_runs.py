"""Small runs in the native format and as chat messages, for diffs and snapshots."""

import json
from pathlib import Path

from harness import write_lines

PROMPT = {"kind": "prompt", "text": "When does the tram open?"}
ANSWER = {"kind": "answer", "text": "On 3 May."}


def search(query, **more):
    return {"kind": "search", "input": {"query": query, **more}, "output": "https://city.example/tram"}


def fetch(page, **more):
    return {"kind": "fetch", "input": {"url": f"https://city.example/{page}"}, "output": "Opens on 3 May."} | more


def tool(name, output="done", **arguments):
    return {"tool": name, "input": arguments, "output": output}


def native(path, *steps):
    return write_lines(path, *({"tracestore": 1, "session": "run"} | step for step in steps))


def chat(path, *responses):
    """Each response is a string of pages, one letter each, that the model fetches at once."""
    messages = [{"role": "user", "content": PROMPT["text"]}]
    for number, pages in enumerate(responses):
        calls = {f"{number}-{at}": json.dumps({"url": f"https://city.example/{page}"}) for at, page in enumerate(pages)}
        asked = [
            {"id": id, "type": "function", "function": {"name": "WebFetch", "arguments": calls[id]}} for id in calls
        ]
        messages.append({"role": "assistant", "content": "Let me look.", "tool_calls": asked})
        messages += [{"role": "tool", "tool_call_id": id, "content": "Opens on 3 May."} for id in calls]
    Path(path).write_text(json.dumps([*messages, {"role": "assistant", "content": ANSWER["text"]}]))
    return path


def delegating(path, *inner):
    started = {"kind": "delegate", "input": {"task": "find the date"}, "child": "helper", "output": "3 May"}
    described = {"session": "helper", "kind": "session", "parent": "run"}
    return native(path, PROMPT, started, described, *(step | {"session": "helper"} for step in inner), ANSWER)
