"""Writes an agent's logs for a test, and shows what the store makes of them."""

from decoded import lines

from tracestore.ingest.run import ingest
from tracestore.store import Store


def write(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(lines(*records))
    return path


def sessions_of(path):
    """In order of id."""
    with Store.temporary() as store:
        assert ingest(store, [path]).failures == []
        return sorted(store.read.sessions(roots_only=False), key=lambda session: session.id)


def warnings_of(path):
    with Store.temporary() as store:
        return "\n".join(ingest(store, [path]).warnings)


def failures_of(path):
    with Store.temporary() as store:
        return "\n".join(failure.message for failure in ingest(store, [path]).failures)


def outline(session):
    return [(step.kind, step.text) for step in session.steps]


def calls(session):
    return [(step.tool, step.outcome) for step in session.steps if step.tool]
