"""What `record` adds to a call's first byte (the target is 10 ms at most), and the space that a long run takes."""

import http.client
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

TRACESTORE = str(Path(sys.executable).with_name("tracestore"))
MODEL_SECONDS = 0.02
RESULT_CHARACTERS = 1000


class Model(BaseHTTPRequestHandler):
    """Streams a call after a fixed time."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        size = len(self.rfile.read(int(self.headers["content-length"])))
        time.sleep(MODEL_SECONDS)
        function = {"name": "web_fetch", "arguments": json.dumps({"url": f"https://news.example/{size}"})}
        delta = {"role": "assistant", "tool_calls": [{"index": 0, "id": f"call_{size}", "function": function}]}
        event = f"data: {json.dumps({'choices': [{'delta': delta, 'finish_reason': 'tool_calls'}]})}\n\n".encode()
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.send_header("content-length", str(len(event)))
        self.end_headers()
        self.wfile.write(event)

    def log_message(self, *_: object) -> None:
        pass


def agent(calls: int, upstream: str) -> None:
    """Sends each request straight and through the proxy, so that both meet the same machine."""
    addresses = [urlsplit(url) for url in (upstream, os.environ["OPENAI_BASE_URL"])]
    connections = [(http.client.HTTPConnection(address.netloc), address.path) for address in addresses]
    chance, messages, added, sent = random.Random(1), [{"role": "user", "content": "今日のニュース"}], [], 0
    for _ in range(calls):
        body, waits = json.dumps({"model": "m", "stream": True, "messages": messages}, ensure_ascii=False).encode(), []
        for connection, path in connections:
            start = time.perf_counter()
            connection.request("POST", f"{path}/chat/completions", body)
            response = connection.getresponse()
            first = response.read(1)
            waits.append(time.perf_counter() - start)
            event = first + response.read()
        said = json.loads(event.removeprefix(b"data:"))["choices"][0]["delta"]
        page = "".join(chr(chance.randrange(0x3041, 0x3097)) for _ in range(RESULT_CHARACTERS))
        messages += [said, {"role": "tool", "tool_call_id": said["tool_calls"][0]["id"], "content": page}]
        added.append(1000 * (waits[1] - waits[0]))
        sent += len(body)
    print(json.dumps({"added": added, "conversation": len(body), "sent": sent}))


def main() -> None:
    server = subprocess.Popen([sys.executable, __file__, "serve"], stdout=subprocess.PIPE, text=True)
    try:
        upstream = f"http://127.0.0.1:{server.stdout.readline().strip()}/v1"
        for calls in (50, 200):
            with tempfile.TemporaryDirectory(dir=".") as folder:
                options = ["--store", f"{folder}/store", "--out", f"{folder}/run.jsonl", "--upstream", upstream]
                command = [TRACESTORE, "record", *options, "--", sys.executable, __file__, str(calls), upstream]
                report(calls, json.loads(subprocess.run(command, capture_output=True, check=True).stdout), Path(folder))
    finally:
        server.terminate()


def report(calls: int, measured: dict, folder: Path) -> None:
    added, conversation = measured["added"], measured["conversation"]
    stored = sum(path.stat().st_size for path in (folder / "store").rglob("*") if path.is_file())
    print(f"{calls} calls, a conversation of {conversation / 1000:,.0f} KB")
    print(
        f"  added to the first byte: median {statistics.median(added):.1f} ms, of the last 20 calls"
        f" {statistics.median(added[-20:]):.1f} ms, 95th percentile {statistics.quantiles(added, n=20)[-1]:.1f} ms"
    )
    sizes = {"sent": measured["sent"], "the file": (folder / "run.jsonl").stat().st_size, "the store": stored}
    print("  times the conversation: " + ", ".join(f"{name} {size / conversation:.2f}" for name, size in sizes.items()))


if __name__ == "__main__":
    if sys.argv[1:] == ["serve"]:
        model = ThreadingHTTPServer(("127.0.0.1", 0), Model)
        print(model.server_port, flush=True)
        model.serve_forever()
    elif sys.argv[1:]:
        agent(int(sys.argv[1]), sys.argv[2])
    else:
        main()
