"""A stand-in for a model's server, on loopback. It knows one thing: 正式に発表 does not follow from らしい."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import NamedTuple


class Received(NamedTuple):
    path: str
    headers: dict
    body: dict

    @property
    def data(self):
        return json.loads(self.body["messages"][-1]["content"])


def verdicts_on(data):
    page = data["passages"][0]["text"]
    quote = next((sentence for sentence in page.split("。") if "らしい" in sentence), page[:20])
    return [
        {"n": one["n"], "quote": quote, "verdict": "supported"}
        | ({"verdict": "contradicted", "reason": "ページは伝聞"} if "正式に発表" in one["text"] else {})
        for one in data["statements"]
    ]


def completion(content, finish_reason="stop"):
    choice = {"index": 0, "message": {"role": "assistant", "content": content}, "finish_reason": finish_reason}
    return 200, {}, {"choices": [choice], "usage": {"prompt_tokens": 1000, "completion_tokens": 100}}


def changing(**fields):
    """The usual reply, with these fields in every verdict."""
    return lambda data: completion(json.dumps({"verdicts": [one | fields for one in verdicts_on(data)]}))


usual = changing()


class Server(HTTPServer):
    """`script` has the next replies: a status, headers and a body, or a function from the question to those."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.url, self.script, self.received = self.origin + "/v1", [], []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        request = Received(self.path, {name.lower(): value for name, value in self.headers.items()}, body)
        self.server.received.append(request)
        reply = self.server.script.pop(0) if self.server.script else usual
        status, headers, answer = reply(request.data) if callable(reply) else reply
        content = answer if isinstance(answer, bytes) else json.dumps(answer).encode()
        self.send_response(status)
        for name, value in {"content-type": "application/json", "content-length": len(content), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass
