"""The TUI on a real pseudo-terminal of 160x48: time to the first screen, and from a key to its repaint.

Targets: the first screen within 2 times an empty Textual app's, and 95% of keys within 50 ms.
"""

import argparse
import fcntl
import json
import os
import pty
import select
import statistics
import struct
import subprocess
import sys
import tempfile
import termios
import time
from contextlib import contextmanager
from pathlib import Path

TRACESTORE = str(Path(sys.executable).with_name("tracestore"))
EMPTY_APP = """
from textual.app import App
from textual.widgets import Static
class Empty(App):
    def compose(self): yield Static("ready")
    def key_q(self): self.exit()
Empty().run()
"""
KEY_BUDGET = 0.050
PAGE_DOWN, RIGHT, LEFT, BACKSPACE = "\x1b[6~", "\x1b[C", "\x1b[D", "\x7f"


def story(session, number):
    """Ten steps. Every fifth story passes with no primary source."""
    url, item = f"https://news.example/{number}", {"session": session}
    text = f"記事 {number} の本文です。The plant opens on 3 May with {number} workers. " * 8
    yield item | {"kind": "prompt", "text": f"Check story {number}: 新工場の開業日"}
    yield item | {"kind": "plan", "goal": f"Confirm story {number}", "steps": ["search", "read", "verify"]}
    yield item | {"kind": "search", "query": f"story {number}", "results": [url, url + "/more"]}
    yield item | {"kind": "fetch", "url": url, "status": 200, "output": text}
    yield item | {"kind": "think", "text": "One report.", "confidence": 0.6, "uncertainties": ["the date"]}
    yield item | {"kind": "fetch", "url": url + "/more", "status": 200, "output": text + "Confirmed."}
    yield item | {"kind": "think", "text": "Two.", "confidence": 0.9, "uncertainties": [], "confirmed_facts": [text]}
    yield item | {"kind": "tool", "tool": "read_file", "input": {"path": f"notes/{number}"}, "output": text}
    yield item | {"kind": "verify", "status": "PASS", "primary_source_found": number % 5 != 0}
    yield item | {"kind": "answer", "text": f"It opens on **3 May** with {number} workers: {url}"}


def digest(arm, stories=50):
    """One Japanese answer, with a page of 20 KB for each story. Every fifth gives ten times its page's figure."""
    item, parts = {"session": arm}, []
    yield item | {"kind": "session", "tags": {"arm": arm}}
    yield item | {"kind": "prompt", "text": "今日のニュースをまとめてください。"}
    for number in range(101, 101 + stories):
        url, more = f"https://news.example/{number}", "工場は海沿いの土地に建ち、地元から広く人材を集める。"
        facts = f"第{number}工場は5月3日に開業した。投資額は{number}億円で、{number * 7}人が働く。"
        yield item | {"kind": "fetch", "url": url, "status": 200, "output": facts + more * 260}
        told = facts.replace("億円", "0億円") if number % 5 == 0 else facts
        parts.append(f"## 第{number}工場が開業\n{told}{more * 6}\n出典：{url}")
    yield item | {"kind": "answer", "text": "\n\n".join(parts)}


def coding_calls(rounds):
    """Each round reads and edits three of 60 files, runs the tests, which fail every other time, and updates tasks."""
    for number in range(rounds):
        for module in range(3 * number, 3 * number + 3):
            path = f"/srv/tides/src/tides/stations/harbour_{module % 60}.py"
            lines = [f"    level_{at} = read_gauge(station, hour={at}, datum={number})  # 潮位\n" for at in range(300)]
            old = "".join(lines[100:130])
            yield "Read", {"file_path": path}, "".join(lines)
            yield "Edit", {"file_path": path, "old_string": old, "new_string": old.replace("e(", "e_at(")}, "Updated."
        failures = "".join(f"FAILED tests/test_levels.py::test_hour_{at} - TypeError\n" for at in range(12))
        told = failures + "12 failed, 88 passed in 0.50s" if number % 2 else "100 passed in 0.50s"
        yield "Bash", {"command": "pytest -q"}, told
        tasks = [{"content": f"Move harbour {number + at} to the new gauge", "status": "pending"} for at in range(8)]
        yield "TodoWrite", {"todos": tasks}, "Noted."


def coding_session(rounds=250):
    """As Claude Code logs it."""
    messages = [{"role": "user", "content": "Move every harbour to the new gauge."}]
    for number, (tool, given, output) in enumerate(coding_calls(rounds)):
        call = {"type": "tool_use", "id": f"call{number}", "name": tool, "input": given}
        reply = {
            "id": f"reply{number}",
            "model": "claude-sonnet-4-5",
            "usage": {"input_tokens": 9, "output_tokens": 90},
        }
        result = {"type": "tool_result", "tool_use_id": call["id"], "content": output}
        messages += [{"role": "assistant", "content": [call], **reply}, {"role": "user", "content": [result]}]
    for at, message in enumerate(messages):
        place = {"sessionId": "coding", "cwd": "/srv/tides", "timestamp": "2026-03-01T09:00:00.000Z"}
        links = {"uuid": f"u{at}", "parentUuid": f"u{at - 1}" if at else None}
        yield place | links | {"type": message["role"], "message": message}


def make_stores(folder, sessions):
    huge = {"session": "huge", "kind": "fetch", "url": "https://big.example/", "output": "A long 長い page. " * 530_000}
    logs = {
        "many": (line for number in range(sessions) for line in story(f"run-{number}", number)),
        "long": (line for number in range(sessions) for line in story("long", number)),
        "huge": [*story("huge", 1), huge, *story("huge", 2)],
        "digests": [*digest("a"), *digest("b")],
    }
    logs = {name: ({"tracestore": 1} | line for line in lines) for name, lines in logs.items()}
    for name, lines in (logs | {"coding": coding_session()}).items():
        if not (folder / name).exists():
            log = folder / f"{name}.jsonl"
            log.write_text("".join(json.dumps(line) + "\n" for line in lines))
            subprocess.run([TRACESTORE, "ingest", log, "--store", folder / name], check=True, capture_output=True)
        subprocess.run([TRACESTORE, "sql", "select 1", "--store", folder / name], check=True, capture_output=True)


class Terminal:
    def __init__(self, descriptor):
        self.descriptor = descriptor
        self.started = time.perf_counter()

    def read(self, seconds):
        return os.read(self.descriptor, 1 << 20) if select.select([self.descriptor], [], [], seconds)[0] else b""

    def wait_for(self, text):
        seen = b""
        while text.encode() not in seen:
            if not (more := self.read(120)):
                raise TimeoutError(f"{text!r} never appeared")
            seen += more
        return time.perf_counter() - self.started

    def clocks(self):
        """The time, and the CPU time of the thread that paints, which other programs do not add to."""
        return time.perf_counter(), int(Path(f"/proc/{self.process.pid}/schedstat").read_text().split()[0]) / 1e9

    def press(self, key):
        """Until the last output of the repaint: the last before 80 ms of silence, or a scrollbar's small update."""
        while self.read(0):
            pass
        started = self.clocks()
        os.write(self.descriptor, key.encode())
        if not self.read(30):
            raise TimeoutError(f"{key!r} repainted nothing")
        painted = self.clocks()
        while (more := self.read(0.08)) and time.perf_counter() - started[0] < 0.5:
            painted = self.clocks() if len(more) > 2500 else painted
        return painted[0] - started[0], painted[1] - started[1]

    def quit(self):
        started = time.perf_counter()
        os.write(self.descriptor, b"q")
        while self.process.poll() is None:
            self.read(0.005)
        return time.perf_counter() - started


@contextmanager
def opened(*command):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("HHHH", 48, 160, 0, 0))
    terminal = Terminal(ours)
    # An installed package has its bytecode, as Textual has here. The first round writes it for a source folder.
    env = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    process = subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, start_new_session=True, env=env)
    terminal.process = process
    try:
        yield terminal
    finally:
        process.kill()
        process.wait()
        os.close(ours)
        os.close(theirs)


def first_screens(commands, rounds=9):
    times = {name: [] for name in commands}
    for _ in range(rounds):
        for name, (command, text) in commands.items():
            with opened(*command) as terminal:
                times[name].append(terminal.wait_for(text))
    empty = statistics.median(times.pop("empty"))
    for name, measured in times.items():
        median = statistics.median(measured)
        print(f"first screen, {name}: {median / empty:.2f} x an empty app ({median:.2f} s against {empty:.2f} s)")


def report_keys(name, terminal, keys):
    times, cpu_times = map(sorted, zip(*map(terminal.press, keys), strict=True))
    p95, cpu_p95 = (measured[int(len(times) * 0.95)] for measured in (times, cpu_times))
    spread = f"median {statistics.median(times) * 1000:.0f}, p95 {p95 * 1000:.0f}, worst {times[-1] * 1000:.0f} ms"
    spread += f"; p95 of CPU time {cpu_p95 * 1000:.0f} ms; load {os.getloadavg()[0]:.1f}"
    print(f"keys, {name}: p95 is {p95 / KEY_BUDGET:.2f} x the budget ({len(times)} keys: {spread})")


def measure(folder, sessions):
    make_stores(folder, sessions)
    many, long, huge = ((TRACESTORE, "tui", "--store", folder / name) for name in ("many", "long", "huge"))
    many_name, long_name = f"{sessions:,} sessions", f"{sessions * 10:,} steps"
    first_screens(
        {
            "empty": ((sys.executable, "-c", EMPTY_APP), "ready"),
            many_name: (many, "the fault is in"),
            long_name: ((*long, "long"), "yet it passed"),
        }
    )
    with opened(*many) as terminal:
        terminal.wait_for("the fault is in")
        report_keys(many_name, terminal, [*"jjjjk", PAGE_DOWN, "G", "k", "g", RIGHT, LEFT, "s"] * 8)
    replaying = [*"jjjjkee", PAGE_DOWN, "E", "G", "k", "g"] * 8
    with opened(*long, "long") as terminal:
        terminal.wait_for("yet it passed")
        # The load gives way to each key, so it is still going at the last of them.
        report_keys(f"{long_name}, while they load", terminal, replaying)
    with opened(*long, "long") as terminal:
        terminal.wait_for("yet it passed")
        time.sleep(0.5)
        print(f"q, {long_name}, while they load: the process ended after {terminal.quit() * 1000:.0f} ms")
    with opened(*long, "long") as terminal:
        terminal.wait_for("Confirmed facts")
        report_keys(long_name, terminal, replaying)
    with opened(*huge, "huge", "--at", "9") as terminal:
        terminal.wait_for("Confirmed facts")
        report_keys("over a 10 MB result", terminal, [*"jjJJjkkk"] * 8)
    measure_articles(folder / "digests")
    measure_coding(folder / "coding")


def measure_articles(store):
    with opened(TRACESTORE, "tui", "--store", store, "a", "--at", "52") as terminal:
        terminal.wait_for("borne out")
        moving = [*[RIGHT] * 9, "e", LEFT, "J", "G", "k", "g", "e", "E", RIGHT, PAGE_DOWN, RIGHT]
        report_keys("opening a digest of 50 stories", terminal, "w" * 41)
        report_keys("from claim to claim in it", terminal, moving * 5)
        report_keys("to a claim's first step and back", terminal, ["\r", BACKSPACE] * 20)
    with opened(TRACESTORE, "review", "--store", store, "arm=a", "arm=b") as terminal:
        terminal.wait_for("borne out")
        report_keys("review of 100 stories", terminal, [RIGHT, "J", "r", RIGHT, "w", "N", "u", "n"] * 12)


def measure_coding(store):
    with opened(TRACESTORE, "tui", "--store", store, "coding", "--at", "1008") as terminal:
        terminal.wait_for("Files changed")
        report_keys("from a failed test run to an edit and back", terminal, ["1", BACKSPACE, "2", BACKSPACE] * 10)
        report_keys("opening and closing the list of those edits", terminal, ["d", "\r", BACKSPACE] * 14)
        report_keys("a coding session of 2,000 steps", terminal, [*"jjjjjjjjk", PAGE_DOWN] * 10)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sessions", type=int, default=10_000, help="the long session has ten times as many steps")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the stores here, for the next run")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        measure(folder, options.sessions)


if __name__ == "__main__":
    main()
