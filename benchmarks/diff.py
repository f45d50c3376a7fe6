"""How long diffing two runs of 10,000 steps takes, against reading the same two logs."""

import json
import random
import tempfile
import time
from pathlib import Path

import tracestore
from tracestore.replay.diff.options import Options
from tracestore.replay.diff.runs import Run, diff_runs

STEPS = 10_000


def cases():
    """Pairs of runs, each a list of page numbers."""
    chance = random.Random(0)
    distinct = list(range(STEPS))
    yield "the same", distinct, distinct
    yield "1% edited", distinct, [-page if chance.random() < 0.01 else page for page in distinct]
    yield "repetitive", *([chance.randrange(3) for _ in distinct] for _ in "ab")
    yield "shuffled", distinct, chance.sample(distinct, STEPS)
    yield "wholly different", distinct, [page + STEPS for page in distinct]


def write_run(path, pages):
    steps = ({"kind": "fetch", "url": f"https://news.example/{page}", "output": "A page. " * 40} for page in pages)
    path.write_text("".join(json.dumps({"tracestore": 1, "session": "run"} | step) + "\n" for step in steps))
    return path


def timed(work, *arguments):
    start = time.perf_counter()
    return work(*arguments), time.perf_counter() - start


def read(paths):
    return [Run(path.name, tracestore.load(path)[0]) for path in paths]


def main():
    with tempfile.TemporaryDirectory() as folder:
        for name, a, b in cases():
            runs, reading = timed(read, [write_run(Path(folder, "a.jsonl"), a), write_run(Path(folder, "b.jsonl"), b)])
            ratios = [timed(diff_runs, *runs, Options(level))[1] / reading for level in ("actions", "full")]
            print(f"{name:<17} diff / read: {ratios[0]:.2f} at actions, {ratios[1]:.2f} at full (read {reading:.1f} s)")


if __name__ == "__main__":
    main()
