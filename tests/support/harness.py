"""Ways to run the product in a test. Each test starts in its own tmp_path, with a made-up HOME and store."""

import io
import json
import sys
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

from tracestore.cli import main
from tracestore.ingest.report import Options
from tracestore.ingest.run import ingest
from tracestore.settings import load_settings
from tracestore.store import Store

ROOT = Path(__file__).resolve().parents[2]
FIXTURES = ROOT / "fixtures"
DEMO = FIXTURES / "demo"
# The installed command, for tests that need a process of their own.
TRACESTORE = str(Path(sys.executable).with_name("tracestore"))


class Ran(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


def run(*arguments, stdin=b"", merged=False):
    """Runs a command in this process, without forking. With `merged`, `out` has both streams, as a terminal does."""
    out, err = (io.TextIOWrapper(io.BytesIO(), encoding="utf-8", write_through=True) for _ in range(2))
    with (
        redirect_stdout(out),
        redirect_stderr(out if merged else err),
        patch("sys.stdin", io.TextIOWrapper(io.BytesIO(stdin), encoding="utf-8")),
        patch("tracestore.util.workers.available_jobs", lambda: 1),
    ):
        status = main.run([str(argument) for argument in arguments])
    return Ran(status, out.buffer.getvalue().decode(), err.buffer.getvalue().decode())


@contextmanager
def store_of(*paths, **options):
    """A throwaway store that has ingested the paths one after another."""
    with Store.temporary(load_settings()) as store:
        for path in paths:
            failures = ingest(store, [path], Options(**options)).failures
            assert not failures, failures
        yield store


def ingested(*paths, **options):
    """Every session of the paths, subagents included, oldest first."""
    with store_of(*paths, **options) as store:
        return list(store.read.sessions(roots_only=False))


def write_lines(path, *records):
    """Writes JSON Lines and returns the path."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records), encoding="utf-8")
    return path


def everything_in(store):
    """All that users can see of a store, for comparing two."""
    store.refresh()
    orders = {
        "sessions": "id",
        "steps": "session, n",
        "findings": "session, step, rule",
        "unchecked": "session, step, rule",
    }
    return {table: store.read.sql(f"select * from {table} order by {order}") for table, order in orders.items()}
