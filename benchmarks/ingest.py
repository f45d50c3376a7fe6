"""Ingest, search and listing, against a bare orjson parse of the same logs, and beside agentsview where installed."""

from __future__ import annotations

import argparse
import os
import random
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import orjson

TRACESTORE = str(Path(sys.executable).with_name("tracestore"))
RUNS = 3
BARE_PARSE = """
import orjson, pathlib, sys
for path in pathlib.Path(sys.argv[1]).rglob("*.jsonl"):
    for line in path.open("rb"):
        try:
            orjson.loads(line)
        except ValueError:
            pass
"""
# Records a step every 10 ms until its input closes, and prints its longest wait.
OTHER_WRITER = """
import select, sys, time, tracestore
with tracestore.Recorder() as run:
    print(flush=True)
    longest = 0
    while not select.select([sys.stdin], [], [], 0.01)[0]:
        started = time.perf_counter()
        run.search("tide")
        longest = max(longest, time.perf_counter() - started)
print(longest)
"""


class Cost(NamedTuple):
    seconds: float
    mebibytes: float


def coding_session(chance: random.Random, texts: list[str], calls: int, longest: int) -> Iterator[dict[str, Any]]:
    """A Claude Code transcript whose tool results are pieces of Python's standard library."""
    session, parent = str(uuid.UUID(int=chance.getrandbits(128))), None
    clock = datetime(2026, 3, 1, tzinfo=UTC) + timedelta(minutes=chance.randrange(200_000))

    def piece(size: int) -> str:
        text = chance.choice(texts)
        start = chance.randrange(len(text))
        return text[start : start + size]

    def record(role: str, content: Any, **message: Any) -> dict[str, Any]:
        nonlocal parent, clock
        previous, parent, clock = parent, str(uuid.UUID(int=chance.getrandbits(128))), clock + timedelta(seconds=3)
        when = clock.isoformat(timespec="milliseconds").replace("+00:00", "Z")
        place = {"cwd": "/home/dev/tides", "sessionId": session, "version": "2.1.0", "gitBranch": "main"}
        said = {"type": role, "message": {"role": role, "content": content, **message}}
        return {"parentUuid": previous, "isSidechain": False, **place, **said, "uuid": parent, "timestamp": when}

    for number in range(calls):
        usage = {"input_tokens": 9, "cache_read_input_tokens": 900 * number, "output_tokens": chance.randrange(400)}
        reply = {"id": f"msg_{chance.getrandbits(96):x}", "model": "claude-sonnet-4-5", "usage": usage}
        id, output = f"toolu_{chance.getrandbits(96):x}", piece(int(longest * chance.random() ** 3))
        if number % 12 == 0:
            yield record("user", piece(200))
        if number % 2 == 0:
            yield record("assistant", [{"type": "text", "text": piece(250)}], **reply)
        call = {"type": "tool_use", "id": id, "name": "Read", "input": {"file_path": f"/home/dev/tides/m{number}.py"}}
        yield record("assistant", [call], **reply)
        result = {"type": "tool_result", "tool_use_id": id, "content": output}
        yield record("user", [result]) | {"toolUseResult": {"type": "text", "file": {"content": output}}}


def write_logs(folder: Path, megabytes: float, calls: int | None = None) -> Path:
    """Sessions of all lengths until they fill `megabytes`, or one with that many short calls."""
    sources = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    texts = [text for path in sources if len(text := path.read_text(errors="replace")) > 20_000]
    chance, written = random.Random(0), 0
    (folder / "tides").mkdir(parents=True)
    while written < megabytes * 1e6:
        records = coding_session(chance, texts, calls or int(chance.expovariate(1 / 40)) + 1, 1500 if calls else 14_000)
        first = next(records)
        with (folder / "tides" / f"{first['sessionId']}.jsonl").open("wb") as file:
            written += file.write(orjson.dumps(first) + b"\n")
            written += sum(file.write(orjson.dumps(record) + b"\n") for record in records)
    return folder


def resident_mebibytes(pid: int) -> float:
    """Of a process and its descendants, with shared pages counted once. Linux only; elsewhere 0."""
    with suppress(OSError, TypeError):
        own = int(re.search(r"Pss: +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text())[1])  # type: ignore[index]
        children = [
            child for task in Path(f"/proc/{pid}/task").iterdir() for child in (task / "children").read_text().split()
        ]
        return own / 1024 + sum(resident_mebibytes(int(child)) for child in children)
    return 0


def cost_of(command: list[Any], environment: dict[str, str], allowed: tuple[int, ...] = (0,)) -> Cost:
    started, peak = time.perf_counter(), 0.0
    with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        for tick in range(sys.maxsize):
            if process.poll() is not None:
                break
            time.sleep(0.002)
            peak = max(peak, resident_mebibytes(process.pid)) if tick % 50 == 49 else peak
    if process.returncode not in allowed:
        sys.exit(f"{command[:2]} exited {process.returncode}")
    return Cost(time.perf_counter() - started, peak)


def size_of(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def made_up_home(home: Path) -> dict[str, str]:
    shutil.rmtree(home, ignore_errors=True)
    home.mkdir()
    return {"PATH": os.environ["PATH"], "HOME": str(home), "LANG": "C.UTF-8", "TRACESTORE_STORE": str(home / "store")}


def measure(logs: Path, home: Path) -> dict[str, float]:
    environment = made_up_home(home)
    parse = cost_of([sys.executable, "-c", BARE_PARSE, logs], environment).seconds
    ingest = cost_of([TRACESTORE, "ingest", logs], environment)
    check = cost_of([TRACESTORE, "check", "--format", "json"], environment, allowed=(0, 1))
    figures = {
        "bare parse, s": parse,
        "ingest + check, s": ingest.seconds + check.seconds,
        "ingest + check / parse": (ingest.seconds + check.seconds) / parse,
        "ingest again / parse": cost_of([TRACESTORE, "ingest", logs], environment).seconds / parse,
        "search / parse": cost_of([TRACESTORE, "search", "no such file", "--json"], environment).seconds / parse,
        "store / logs": size_of(home / "store") / size_of(logs),
        "peak MiB": max(ingest.mebibytes, check.mebibytes),
    }
    listing = [TRACESTORE, "sessions", "--limit", "20", "--json"]
    id = orjson.loads(subprocess.run(listing, env=environment, capture_output=True, check=True).stdout)[0]["id"]
    figures["list 20 sessions, s"] = cost_of(listing, environment).seconds
    figures["open a step, s"] = cost_of([TRACESTORE, "show", id, "--at", "1"], environment).seconds
    return figures | measure_agentsview(logs, home, parse)


def measure_agentsview(logs: Path, home: Path, parse: float) -> dict[str, float]:
    if not shutil.which("agentsview"):
        return {}
    environment = made_up_home(home) | {
        "AGENTSVIEW_NO_DAEMON": "1",
        "AGENTSVIEW_TELEMETRY_ENABLED": "0",
        "AGENTSVIEW_DISABLE_UPDATE_CHECK": "1",
        "AGENTSVIEW_DATA_DIR": str(home / "agentsview"),
        "CLAUDE_PROJECTS_DIR": str(logs),
    }
    sync = cost_of(["agentsview", "sync"], environment)
    return {
        "agentsview sync / parse": sync.seconds / parse,
        "agentsview store / logs": size_of(home / "agentsview") / size_of(logs),
        "agentsview peak MiB": sync.mebibytes,
    }


def report(logs: Path, home: Path, runs: int = RUNS) -> dict[str, float]:
    measured = [measure(logs, home) for _ in range(runs)]
    figures = {name: median(run[name] for run in measured) for name in measured[0]}
    print(f"{size_of(logs) / 1e6:,.0f} MB of logs" + f", medians of {runs} runs" * (runs > 1))
    for name, figure in figures.items():
        print(f"  {name:<26}{figure:8.2f}")
    return figures


def report_long_session(scratch: Path) -> None:
    logs, environment = write_logs(scratch / "long", 1e-6, calls=63_200), made_up_home(scratch / "home")
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "env": environment}
    with subprocess.Popen([sys.executable, "-c", OTHER_WRITER], **pipes) as writer:
        assert writer.stdout
        writer.stdout.readline()
        ingest = cost_of([TRACESTORE, "ingest", logs], environment)
        longest_wait = float(writer.communicate()[0])
    print(f"One session of 100,000 steps ({size_of(logs) / 1e6:,.0f} MB): peak {ingest.mebibytes:.0f} MiB")
    print(f"  another writer's longest wait: {longest_wait:.2f} s, {longest_wait / ingest.seconds:.1%} of the ingest")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--logs", type=Path, help="measure only this folder of Claude Code projects")
    logs = parser.parse_args().logs
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        small = report(logs.resolve() if logs else write_logs(scratch / "small", 100), scratch / "home")
        if logs:
            return
        large = report(write_logs(scratch / "large", 1000), scratch / "home", runs=1)
        for name in ("ingest + check, s", "peak MiB", "list 20 sessions, s", "open a step, s"):
            print(f"  at 1 GB / at 100 MB, {name.removesuffix(', s')}: {large[name] / small[name]:.2f}")
        shutil.rmtree(scratch / "large")
        report_long_session(scratch)


if __name__ == "__main__":
    main()
