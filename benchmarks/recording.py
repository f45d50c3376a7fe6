"""What recording a step costs, against a bare durable SQLite commit of the same text. The target is 3 at most."""

import sqlite3
import statistics
import tempfile
import time
from collections.abc import Callable

from tracestore import Recorder

STEPS, ROUND = 2000, 50
PAGE = "市は新しい路面電車を5月3日に開業すると発表した。The line opens on 3 May. " * 12


def timed(work: Callable[[], object]) -> list[float]:
    times = []
    for _ in range(ROUND):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return times


def main() -> None:
    # In the working folder, since the system's temporary folder may be in memory, where a commit is not durable.
    with tempfile.TemporaryDirectory(dir=".") as folder, Recorder(store=f"{folder}/store") as run:
        bare = sqlite3.connect(f"{folder}/bare.db", isolation_level=None)
        bare.executescript("pragma journal_mode = wal; pragma synchronous = full; create table steps (body text)")
        tool = run.tool(lambda url: PAGE, name="web_fetch")
        works: dict[str, Callable[[], object]] = {
            "bare": lambda: bare.execute("insert into steps values (?)", [PAGE]),
            "a step": lambda: run.fetch("https://city.example/tram", PAGE, status=200),
            "a decorated call, which commits at its start and its end": lambda: tool("https://city.example/tram"),
        }
        times: dict[str, list[float]] = {name: [] for name in works}
        for _ in range(STEPS // ROUND):
            for name, work in works.items():
                times[name] += timed(work)
        bare.close()
    commits = times.pop("bare")
    print(f"a bare durable commit: {statistics.median(commits) * 1e6:.0f} µs (medians of {STEPS})")
    for name, taken in times.items():
        whole, late = (statistics.median(taken[at:]) / statistics.median(commits[at:]) for at in (0, -200))
        print(f"{name}: {whole:.2f} x a bare commit, and {late:.2f} x at the end of the run")


if __name__ == "__main__":
    main()
