"""A scripted model on loopback that speaks all three APIs, and agents that use the official clients."""

import json
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

import httpx2

URL = "https://city.example/tram"
PAGE = "路面電車は5月3日に開業します。"
DOWN = "Error: HTTP 503"
KEY = "made-up-key-0123456789"


def research(sent):
    """A text and calls, by what the request holds. It passes the story whether or not the page loaded."""
    if "Recorded" in sent:
        return ("採用: 5月3日開業" if PAGE in sent else "採用: 開業日は不明"), []
    if PAGE in sent or DOWN in sent:
        return "", [("verify", {"status": "PASS", "primary_source_found": PAGE in sent, "date_verified": True})]
    return "調べます。", [("web_fetch", {"url": URL})]


class ModelServer(ThreadingHTTPServer):
    """`script` gives a reply, or is handed the handler and writes the response itself."""

    daemon_threads = True

    def __init__(self, script=research):
        super().__init__(("127.0.0.1", 0), Handler)
        self.script, self.raw, self.requests, self.ids = script, None, [], count(1)
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def handle_error(self, *_):
        pass  # Some tests hang up on purpose.


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_POST(self):
        self.content = self.rfile.read(int(self.headers.get("content-length", 0)))
        self.server.requests.append(self)
        if self.server.raw and self.server.raw(self):
            return
        body = json.loads(self.content)
        text, calls = self.server.script(json.dumps(body, ensure_ascii=False))
        calls = [
            (f"call_{next(self.server.ids)}", name, json.dumps(given, ensure_ascii=False)) for name, given in calls
        ]
        make = {"completions": _chat, "responses": _response, "messages": _message}
        whole, events = make[self.path.partition("?")[0].rpartition("/")[2]](f"r{next(self.server.ids)}", text, calls)
        if not body.get("stream"):
            self.reply(200, json.dumps(whole).encode())
            return
        self.start_stream()
        for event in events:
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.chunk(f"{name}data: {json.dumps(event, ensure_ascii=False)}\n\n".encode())
        if "choices" in whole:
            self.chunk(b"data: [DONE]\n\n")
        self.chunk(b"")

    do_GET = do_POST

    def reply(self, status, content, **headers):
        self.send_response(status)
        for name, value in {"content_type": "application/json", "content_length": len(content), **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(content)
        return True

    def start_stream(self):
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.send_header("transfer-encoding", "chunked")
        self.end_headers()

    def chunk(self, data):
        self.wfile.write(b"%x\r\n%b\r\n" % (len(data), data))


def _pieces(text):
    return [text[at : at + 7] for at in range(0, len(text), 7)]


def _chat(id, text, calls):
    made = [{"id": id, "type": "function", "function": {"name": name, "arguments": given}} for id, name, given in calls]
    message = {"role": "assistant", "content": text or None, **({"tool_calls": made} if made else {})}
    head, reason = {"id": id, "created": 1, "model": "m"}, "tool_calls" if calls else "stop"
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
    deltas = [{"role": "assistant"}, *({"content": piece} for piece in _pieces(text))]
    for index, call in enumerate(made):
        deltas.append({"tool_calls": [call | {"index": index, "function": call["function"] | {"arguments": ""}}]})
        pieces = _pieces(call["function"]["arguments"])
        deltas += [{"tool_calls": [{"index": index, "function": {"arguments": piece}}]} for piece in pieces]
    chunks = [{"choices": [{"index": 0, "delta": delta, "finish_reason": None}]} for delta in deltas]
    chunks += [{"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]}, {"choices": [], "usage": usage}]
    choices = [{"index": 0, "message": message, "finish_reason": reason}]
    whole = head | {"object": "chat.completion", "choices": choices, "usage": usage}
    return whole, [head | {"object": "chat.completion.chunk"} | chunk for chunk in chunks]


def _response(id, text, calls):
    content = [{"type": "output_text", "text": text, "annotations": []}]
    output = [{"type": "message", "id": f"m{id}", "role": "assistant", "content": content}] * bool(text)
    output += [{"type": "function_call", "call_id": id, "name": name, "arguments": given} for id, name, given in calls]
    whole = {"id": id, "object": "response", "created_at": 1, "model": "m", "status": "completed", "output": output}
    whole["usage"] = {"input_tokens": 100, "output_tokens": 10, "total_tokens": 110}
    events = [{"type": "response.created", "response": whole | {"status": "in_progress", "output": []}}]
    for index, item in enumerate(output):
        events += [
            {"type": f"response.output_item.{end}", "output_index": index, "item": item} for end in ("added", "done")
        ]
    return whole, [*events, {"type": "response.completed", "response": whole}]


def _message(id, text, calls):
    blocks = [({"type": "text", "text": text}, "text", "text_delta", "text", text)] * bool(text)
    for call_id, name, given in calls:
        block = {"type": "tool_use", "id": call_id, "name": name, "input": json.loads(given)}
        blocks.append((block, "input", "input_json_delta", "partial_json", given))
    head = {"id": id, "type": "message", "role": "assistant", "model": "m"}
    end = {"stop_reason": "tool_use" if calls else "end_turn"}
    usage = {"input_tokens": 100, "output_tokens": 10}
    events = [{"type": "message_start", "message": head | {"content": [], "usage": usage | {"output_tokens": 1}}}]
    for index, (block, field, kind, name, whole) in enumerate(blocks):
        place = {"index": index}
        events.append({"type": "content_block_start", "content_block": block | {field: type(block[field])()}, **place})
        events += [{"type": "content_block_delta", "delta": {"type": kind, name: p}, **place} for p in _pieces(whole)]
        events.append({"type": "content_block_stop", **place})
    events += [{"type": "message_delta", "delta": end, "usage": {"output_tokens": 10}}, {"type": "message_stop"}]
    return head | end | {"content": [block for block, *_ in blocks], "usage": usage}, events


def chat_agent(tools, stream=False, prompt="開業日は？", system="調査員です。"):
    import openai

    messages = [{"role": "system", "content": system}, {"role": "user", "content": prompt}]
    with openai.OpenAI(http_client=http_client()) as client:
        while True:
            if stream:
                with client.chat.completions.stream(model="m", messages=messages) as events:
                    message = events.get_final_completion().choices[0].message
            else:
                message = client.chat.completions.create(model="m", messages=messages).choices[0].message
            if not message.tool_calls:
                return message.content
            messages.append(message.model_dump(exclude_none=True))
            for call in message.tool_calls:
                result = tools[call.function.name](**json.loads(call.function.arguments))
                messages.append({"role": "tool", "tool_call_id": call.id, "content": result})


def responses_agent(tools, stream=False, prompt="開業日は？", system="調査員です。", chained=False):
    import openai

    request = {"model": "m", "instructions": system, "input": [{"role": "user", "content": prompt}]}
    with openai.OpenAI(http_client=http_client()) as client:
        while True:
            if stream:
                with client.responses.stream(**request) as events:
                    response = events.get_final_response()
            else:
                response = client.responses.create(**request)
            if not (calls := [item for item in response.output if item.type == "function_call"]):
                return response.output_text
            request["input"] += [item.model_dump(exclude_none=True) for item in response.output]
            request |= {"input": [], "previous_response_id": response.id} if chained else {}
            for call in calls:
                result = tools[call.name](**json.loads(call.arguments))
                request["input"].append({"type": "function_call_output", "call_id": call.call_id, "output": result})


def anthropic_agent(tools, stream=False, prompt="開業日は？", system="調査員です。"):
    import anthropic

    request = {"model": "m", "max_tokens": 99, "system": system, "messages": [{"role": "user", "content": prompt}]}
    with anthropic.Anthropic(http_client=http_client()) as client:
        while True:
            if stream:
                with client.messages.stream(**request) as events:
                    message = events.get_final_message()
            else:
                message = client.messages.create(**request)
            if not (calls := [block for block in message.content if block.type == "tool_use"]):
                return message.content[0].text
            outputs = [(call.id, tools[call.name](**call.input)) for call in calls]
            results = [
                {"type": "tool_result", "tool_use_id": id, "content": text, "is_error": text == DOWN}
                for id, text in outputs
            ]
            said = [block.model_dump(exclude_none=True) for block in message.content]
            request["messages"] += [{"role": "assistant", "content": said}, {"role": "user", "content": results}]


def post(body, path="/chat/completions", **options):
    """A bare request, for agents that the official clients would not let us write."""
    with http_client() as client:
        body = {"model": "m", "messages": [{"role": "user", "content": body}]} if isinstance(body, str) else body
        return client.post(os.environ["OPENAI_BASE_URL"] + path, json=body, **options)


def http_client():
    return httpx2.Client(timeout=20, verify=False)  # Nothing here has TLS, and certificates are slow to load.
