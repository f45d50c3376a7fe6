"""The TUI on a real pseudo-terminal of 160x48: time to the first screen, and from a key to its repaint.

Targets: the first screen within 2 times an empty Textual app's, and each key within 50 ms at its 95th percentile.
"""

import argparse
import fcntl
import json
import math
import os
import pty
import re
import select
import statistics
import struct
import subprocess
import sys
import tempfile
import termios
import time
from collections import defaultdict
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
SILENCE = 0.15
PATIENCE = 3  # A screen may never fall silent, as when it plays a session.
SENT = {"enter": "\r", "esc": "\x1b", "tab": "\t", "space": " ", "backspace": "\x7f", "^p": "\x10"}
SENT |= {"down": "\x1b[B", "right": "\x1b[C", "left": "\x1b[D", "pgdn": "\x1b[6~"}
# Textual writes each stretch of a row after a move to its place, and each style before its text.
STRETCH = re.compile(rb"\x1b\[(\d+;\d+)H(.*?)(?=\x1b\[\d+;\d+H|\Z)", re.DOTALL)
STYLED_BLANKS = re.compile(rb"\x1b\[[\d;]*m *\x1b\[0m|\n")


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
    def edited(session, every):
        return (line for number in range(1, 501) if number % every for line in story(session, number))

    huge = {"session": "huge", "kind": "fetch", "url": "https://big.example/", "output": "A long 長い page. " * 530_000}
    logs = {
        "many": (line for number in range(sessions) for line in story(f"run-{number}", number)),
        "long": (line for number in range(sessions) for line in story("long", number)),
        "huge": [*story("huge", 1), huge, *story("huge", 2)],
        "pair": [*edited("a", 7), *edited("b", 11)],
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
        self.shown = {}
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

    def settle(self):
        deadline = time.perf_counter() + PATIENCE
        while self.read(SILENCE) and time.perf_counter() < deadline:
            pass

    def clocks(self):
        """The time, and the CPU time of all the process's threads, which other programs do not add to."""
        return time.perf_counter(), time.clock_gettime(~self.process.pid << 3 | 2)  # Linux's clock_getcpuclockid.

    def press(self, key):
        """The time and the CPU time to the end of the first frame that changes any text, and the time to the last.

        The last has what the key started in the background, such as reading a session or judging an article.
        """
        started, output, arrivals, ends = self.clocks(), b"", [], []
        os.write(self.descriptor, SENT.get(key, key).encode())
        while time.perf_counter() < started[0] + PATIENCE and (more := self.read(SILENCE if output else PATIENCE)):
            output += more
            arrivals.append((len(output), *self.clocks()))
        is_changed = False
        for stretch in STRETCH.finditer(output):
            if not stretch[2]:  # A frame ends by putting the cursor back.
                ends += [stretch.end()] * is_changed
                is_changed = False
            elif self.shown.get(stretch[1]) != (text := STYLED_BLANKS.sub(b"", stretch[2])):
                self.shown[stretch[1]], is_changed = text, True
        if not ends:
            raise TimeoutError(f"{key} changed nothing")
        first, last = (next(arrival for arrival in arrivals if arrival[0] >= ends[at]) for at in (0, -1))
        return first[1] - started[0], first[2] - started[1], last[1] - started[0]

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
    env |= {"TERM": "xterm-256color", "COLORTERM": "truecolor"}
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


def rounds_of_keys(folder, sessions):
    """Each has a name, a command, a text of its first screen, and keys that can be pressed over and over."""

    def tui(store, *arguments):
        return TRACESTORE, "tui", "--store", folder / store, *arguments

    listing, long = (tui("many"), "the fault is in"), (tui("long", "long"), "Confirmed facts")
    digest, coding = (tui("digests", "a", "--at", "52"), "borne out"), tui("coding", "coding", "--at", "1008")
    stepping, steps = "j j k e E pgdn G k g e", f"{sessions * 10:,} steps"
    yield f"list of {sessions:,} sessions", *listing, "j j k pgdn G k g right left s tab tab tab"
    yield "list, filtering", *listing, "/ 7 1 backspace backspace esc"
    yield "list, opening and leaving a session", *listing, "enter esc j"
    yield "list, help", *listing, "? esc"
    yield f"{steps}, while they load", long[0], "yet it passed", stepping
    yield steps, *long, stepping
    yield f"{steps}, looking", *long, "z z z r r tab tab tab y j"
    yield f"{steps}, questions", *long, ": 5 enter j b esc / esc a x esc"
    yield "a result of 10 MB", tui("huge", "huge", "--at", "9"), "Confirmed facts", "j j J J j k k k"
    yield "coding session of 2,000 steps", coding, "Files changed", "j j j j j k pgdn"
    yield "coding, to an edit and back", coding, "Files changed", "1 esc 2 backspace d enter backspace"
    yield "digest of 50 stories, opening and leaving", *digest, "w esc"
    yield "digest, claim by claim", *digest, "w right right e left J G k g e E pgdn right w"
    yield "digest, to a claim's step and back", *digest, "w enter backspace s esc w"
    review = TRACESTORE, "review", "--store", folder / "digests", "arm=a", "arm=b"
    yield "review of 100 stories", review, "borne out", "right J r right w N u n a esc"
    diff = TRACESTORE, "diff", "--store", folder / "pair", "a", "b", "--tui"
    yield "diff of 4,000 steps", diff, "differences", "n n N j pgdn t t"
    yield "theme", *digest, "T"
    yield "palette", *digest, "^p s down esc"


def report_keys(name, terminal, keys, rounds):
    """Each key has a percentile of its own, so that quick keys cannot hide a slow one."""
    presses = defaultdict(list)
    for key in keys.split() * rounds:
        presses[key].append(terminal.press(key))

    def slowest(figure):
        ranked = {key: sorted(press[figure] for press in presses[key]) for key in presses}
        return max((times[math.ceil(len(times) * 0.95) - 1], key) for key, times in ranked.items())

    p95, cpu, last = (f"{seconds * 1000:.0f} ms ({key})" for seconds, key in map(slowest, range(3)))
    ratio = slowest(0)[0] / KEY_BUDGET
    print(f"keys, {name}: {ratio:.2f} x the budget; p95 {p95}, of CPU time {cpu}; to the last change {last}")


def measure_start_and_end(folder, sessions):
    many, long = ((TRACESTORE, "tui", "--store", folder / name) for name in ("many", "long"))
    long_name = f"{sessions * 10:,} steps"
    first_screens(
        {
            "empty": ((sys.executable, "-c", EMPTY_APP), "ready"),
            f"{sessions:,} sessions": (many, "the fault is in"),
            long_name: ((*long, "long"), "yet it passed"),
        }
    )
    with opened(*long, "long") as terminal:
        terminal.wait_for("yet it passed")
        time.sleep(0.5)
        print(f"q, {long_name}, while they load: the process ended after {terminal.quit() * 1000:.0f} ms")


def measure(folder, options):
    make_stores(folder, options.sessions)
    if not options.only:
        measure_start_and_end(folder, options.sessions)
    for name, command, text, keys in rounds_of_keys(folder, options.sessions):
        if re.match(options.only, name):
            with opened(*command) as terminal:
                terminal.wait_for(text)
                terminal.settle()
                report_keys(name, terminal, keys, options.rounds)
    print(f"load average {os.getloadavg()[0]:.1f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sessions", type=int, default=10_000, help="the long session has ten times as many steps")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the stores here, for the next run")
    parser.add_argument("--rounds", type=int, default=20, help="how often each key is pressed, at the least")
    parser.add_argument("--only", default="", metavar="REGEX", help="measure just the keys whose line starts so")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        measure(folder, options)


if __name__ == "__main__":
    main()
