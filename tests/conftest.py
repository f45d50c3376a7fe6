import gc
import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

_AGENT_VARIABLES = (
    "XDG_",
    "TRACESTORE_",
    "OPENCLAW_",
    "DSH_",
    "CLAUDE_",
    "CODEX_",
    "GEMINI_",
    "HERMES_",
    "OH_",
    "OTEL_",
)


def pytest_collection_finish():
    # As the command does. Else the collector keeps walking every test and library that was imported.
    gc.freeze()
    gc.set_threshold(50_000, 20, 100)


@pytest.fixture(autouse=True)
def made_up_home(tmp_path_factory, tmp_path, monkeypatch):
    """No test may see the real user's logs, store or settings."""
    home = Path(tempfile.mkdtemp(dir=tmp_path_factory.getbasetemp()))  # `mktemp` lists the whole folder each time.
    for name in list(os.environ):
        if name.startswith(_AGENT_VARIABLES) or name in ("NO_COLOR", "FORCE_COLOR", "GITHUB_ACTIONS", "CI"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("TRACESTORE_STORE", str(home / "store"))
    monkeypatch.setenv("TRACESTORE_DEBUG", "1")
    monkeypatch.chdir(tmp_path)
    return home


@pytest.fixture
def store(made_up_home):
    """The store that commands use."""
    from tracestore.store import Store

    with Store() as opened:
        yield opened


@pytest.fixture(scope="session")
def postgres():
    from postgres import Server, find_programs

    programs = find_programs()
    if programs is None:
        (pytest.fail if os.environ.get("REQUIRE_POSTGRES") else pytest.skip)("PostgreSQL's server is not installed")
    server = Server(programs)
    yield server
    server.remove()


@pytest.fixture(params=["sqlite", "postgres"])
def either_store(request, monkeypatch):
    """The store that commands use, once on each back end."""
    from tracestore.store import Store

    if request.param == "postgres":
        monkeypatch.setenv("TRACESTORE_STORE", request.getfixturevalue("postgres").new_database())
    with Store() as opened:
        yield opened
