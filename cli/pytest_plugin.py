"""The pytest plugin. Every pytest run loads it, so it imports nothing until its fixture is used."""

import pytest


@pytest.fixture
def trace_snapshot(request: pytest.FixtureRequest) -> object:
    """`assert run == trace_snapshot` holds a session, a list of them or a log's path against a stored trace.

    `trace_snapshot(level="full", ignore=["count"], name="retry")` sets options. `--snapshot-update` writes the file.
    """
    from importlib.util import find_spec

    if find_spec("syrupy") is None:
        from tracestore.errors import missing_extra

        error = missing_extra("the trace_snapshot fixture", "pytest")
        pytest.fail(f"{error.message}\nhelp: {error.help}", pytrace=False)
    from tracestore.cli.pytest_snapshots import trace_assertion

    return trace_assertion(request.getfixturevalue("snapshot"))
