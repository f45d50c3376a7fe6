"""A script in the place of a model's server. `python examples/scripted_server.py` serves it on 127.0.0.1, port 8411."""

import json
import re
from http.server import BaseHTTPRequestHandler, HTTPServer


def respond(messages: list[dict]) -> str | tuple[str, dict]:
    """An answer or a call. Its flaw, for a what-if to show: it passes a story whose announcement did not load."""
    headline = messages[1]["content"]
    results = [message["content"] for message in messages if message["role"] == "tool"]
    if not results:
        return "web_search", {"query": f"{headline} 公式"}
    if not (hits := json.loads(results[0])):
        return f"不採用: {headline}。記事が見つかりません。"
    url = hits[-1]["url"]
    if len(results) == 1:
        return "web_fetch", {"url": url}
    budget = re.search(r"\d+億円", results[1])
    if len(results) == 2:
        checked = dict.fromkeys(("primary_source_found", "date_verified"), bool(budget))
        return "verify", {"status": "PASS", **checked, "claim": headline}
    return f"採用: {headline}。{f'予算は{budget[0]}。' if budget else ''} {url}"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        messages = json.loads(self.rfile.read(int(self.headers["content-length"])))["messages"]
        reply, message = respond(messages), {"role": "assistant"}
        if isinstance(reply, str):
            message["content"] = reply
        else:
            function = {"name": reply[0], "arguments": json.dumps(reply[1], ensure_ascii=False)}
            message["tool_calls"] = [{"id": f"call_{len(messages)}", "type": "function", "function": function}]
        choice = {"index": 0, "message": message, "finish_reason": "stop" if "content" in message else "tool_calls"}
        # A real model reports its usage. Here a character counts as a token.
        usage = {"prompt_tokens": len(str(messages)), "completion_tokens": len(str(reply))}
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.end_headers()
        completion = {"object": "chat.completion", "model": "scripted", "choices": [choice], "usage": usage}
        self.wfile.write(json.dumps(completion, ensure_ascii=False).encode())

    def log_message(self, *_: object) -> None:
        pass


if __name__ == "__main__":
    HTTPServer(("127.0.0.1", 8411), Handler).serve_forever()
