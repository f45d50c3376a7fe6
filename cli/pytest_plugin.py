"""The pytest plugin. Every pytest run loads it, so it imports nothing until a fixture is used."""

from collections.abc import Generator, Iterator
from importlib.util import find_spec

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    help = "Call the real model in tests that use trace_rerun, and write their recordings."
    parser.getgroup("tracestore").addoption("--trace-record", action="store_true", help=help)


def pytest_configure(config: pytest.Config) -> None:
    arguments = "path=None, *, until=None, edits=None, ignore=(), ignore_text=(), allow_side_effects=False"
    config.addinivalue_line("markers", f"trace_rerun({arguments}): answer the test's model calls from a recording.")


def pytest_itemcollected(item: pytest.Item) -> None:
    # First, so that a fixture which makes a client finds the proxy's address.
    names = getattr(item, "fixturenames", [])
    if "trace_rerun" in names or item.get_closest_marker("trace_rerun"):
        names[:] = ["trace_rerun", *(name for name in names if name != "trace_rerun")]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    """A request that differed explains a failure better than what the agent's client raised."""
    rerun = getattr(item, "funcargs", {}).get("trace_rerun")
    try:
        yield
    except Exception:
        if rerun:
            rerun._judge(has_ended=False)
        raise
    if rerun:
        rerun._judge(has_ended=True)


@pytest.fixture
def trace_rerun(request: pytest.FixtureRequest) -> Iterator[object]:
    """Answers the test's model calls from its recording, which `--trace-record` makes. `.session()` is the run."""
    from tracestore.cli.pytest_rerun import rerunning

    marker = request.node.get_closest_marker("trace_rerun") or pytest.mark.trace_rerun.mark
    with rerunning(request.node, *marker.args, **marker.kwargs) as rerun:
        yield rerun


@pytest.fixture
def trace_snapshot(request: pytest.FixtureRequest) -> object:
    """`assert run == trace_snapshot` holds a session, a list of them or a log's path against a stored trace.

    `trace_snapshot(level="full", ignore=["count"], name="retry")` sets options. `--snapshot-update` writes the file.
    """
    if find_spec("syrupy") is None:
        from tracestore.errors import missing_extra

        error = missing_extra("the trace_snapshot fixture", "pytest")
        pytest.fail(f"{error.message}\nhelp: {error.help}", pytrace=False)
    from tracestore.cli.pytest_snapshots import trace_assertion

    return trace_assertion(request.getfixturevalue("snapshot"))
