"""How long a line appended to a long log takes to show in `ingest --follow`, against a short log and a whole ingest."""

from __future__ import annotations

import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Any

import orjson

TRACESTORE = str(Path(sys.executable).with_name("tracestore"))
SESSION = "5b1f6c1e-7a52-4d0b-9c33-0e8a4f6d2b71"
WORDS = (
    "青葉港の",
    "フェリーは",
    "運航を",
    "再開します。",
    "the",
    "harbour",
    "office",
    "confirmed",
    "timetable",
    "of",
    "June",
)
LONG, SHORT, APPENDS = 50_000_000, 100_000, 9

Line = dict[str, Any]


def _page(n: int) -> str:
    """About 5 kB that compress as prose does."""
    return " ".join(random.Random(n).choices([*WORDS, *map(str, range(n, n + 5))], k=600))


def native(n: int, url: str) -> list[Line]:
    steps: list[Line] = [
        {"kind": "prompt", "text": f"お知らせ {n} を調べてください。"},
        {"kind": "fetch", "url": url, "status": 200, "output": _page(n)},
        {"kind": "answer", "text": f"再開します。 {url}", "usage": {"input_tokens": 900, "output_tokens": 40}},
    ]
    return [{"tracestore": 1, "session": SESSION, **step} for step in steps]


def claude_code(n: int, url: str) -> list[Line]:
    reply = {"role": "assistant", "model": "scripted-1", "usage": {"input_tokens": 900, "output_tokens": 40}}
    call = {"type": "tool_use", "id": f"toolu_{n}", "name": "WebFetch", "input": {"url": url, "prompt": "再開日"}}
    messages: list[Line] = [
        {"role": "user", "content": f"お知らせ {n} を調べてください。"},
        reply | {"id": f"msg_{n}a", "content": [call]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": f"toolu_{n}", "content": _page(n)}]},
        reply | {"id": f"msg_{n}b", "content": [{"type": "text", "text": f"再開します。 {url}"}]},
    ]
    return [
        {"sessionId": SESSION, "uuid": f"u{at}", "parentUuid": f"u{at - 1}" if at else None, "type": message["role"]}
        | {"timestamp": _time(at), "message": message}
        for at, message in enumerate(messages, 4 * n)
    ]


def openclaw(n: int, url: str) -> list[Line]:
    reply = {"role": "assistant", "model": "scripted-1", "usage": {"input": 900, "output": 40}}
    call = {"type": "toolCall", "id": f"call_{n}", "name": "web_fetch", "arguments": {"url": url}}
    result = {"role": "toolResult", "toolCallId": f"call_{n}", "toolName": "web_fetch", "isError": False}
    messages: list[Line] = [
        {"role": "user", "content": [{"type": "text", "text": f"お知らせ {n} を調べてください。"}]},
        reply | {"content": [call], "stopReason": "toolUse"},
        result | {"content": [{"type": "text", "text": _page(n)}], "details": {"url": url, "status": 200}},
        reply | {"content": [{"type": "text", "text": f"再開します。 {url}"}], "stopReason": "stop"},
    ]
    header = [] if n else [{"type": "session", "version": 3, "id": SESSION, "timestamp": _time(0)}]
    return header + [
        {"type": "message", "id": f"e{at}", "parentId": f"e{at - 1}" if at else None}
        | {"timestamp": _time(at), "message": message}
        for at, message in enumerate(messages, 4 * n)
    ]


SHAPES = {"Claude Code": claude_code, "OpenClaw": openclaw, "native": native}


def _time(seconds: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S.000Z", time.gmtime(1_787_000_000 + seconds))


def turn(shape: Callable[[int, str], list[Line]], n: int) -> bytes:
    return b"".join(orjson.dumps(line) + b"\n" for line in shape(n, f"https://port.example/notices/{n}"))


def delays(shape: Callable[[int, str], list[Line]], size: int) -> tuple[float, list[float]]:
    """The seconds of a whole ingest, and from each append to its line on the screen."""
    with tempfile.TemporaryDirectory() as folder:
        log, turns = Path(folder, "logs", "run.jsonl"), count()
        log.parent.mkdir()
        with log.open("wb") as file:
            while file.tell() < size:
                file.write(turn(shape, next(turns)))
        command = [TRACESTORE, "ingest", "logs", "--store", "store"]
        started = time.perf_counter()
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        whole, waits = time.perf_counter() - started, []
        with subprocess.Popen(
            [*command, "--follow"], cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
        ) as follower:
            try:
                _wait_for(follower, "Following")
                for _ in range(APPENDS):
                    time.sleep(0.2)
                    started = time.perf_counter()
                    with log.open("ab") as file:
                        file.write(turn(shape, n := next(turns)))
                    _wait_for(follower, f"notices/{n}")
                    waits.append(time.perf_counter() - started)
            finally:
                follower.terminate()
    return whole, waits


def _wait_for(follower: subprocess.Popen[str], text: str) -> None:
    if not any(text in line for line in follower.stderr or ()):
        raise SystemExit(f"the follower ended before it printed {text!r}")


def main() -> None:
    for name, shape in SHAPES.items():
        short, (whole, waits) = statistics.median(delays(shape, SHORT)[1]), delays(shape, LONG)
        median = statistics.median(waits)
        print(
            f"{name}: a line after {LONG // 10**6} MB shows in {median:.2f} s (worst {max(waits):.2f}, target 1),"
            f" {median / short:.1f} times a short log's wait and {median / whole:.2f} of a whole ingest"
        )


if __name__ == "__main__":
    main()
