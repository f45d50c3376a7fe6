import subprocess
import sys

import pytest
from harness import DEMO, ROOT

HEAVY = {"eventsourcing", "genai_prices", "mcp", "orjson", "pydantic", "rich", "sqlite_utils", "textual", "zstandard"}


@pytest.mark.parametrize("folder", ["adapters", "cli", "fixtures", "replay", "tui"])
def test_each_top_level_folder_is_linked_into_the_package(folder):
    assert (ROOT / "tracestore" / folder).resolve() == ROOT / folder


def test_every_folder_of_code_is_a_package_and_so_goes_into_the_wheel():
    folders = {
        path.parent for top in ("tracestore", "adapters", "cli", "replay", "tui") for path in (ROOT / top).rglob("*.py")
    }
    assert [folder for folder in folders if not (folder / "__init__.py").exists()] == []


@pytest.mark.parametrize("arguments", [["--help"], ["ingest", str(DEMO)]], ids=["help", "unchanged ingest"])
def test_a_command_with_nothing_to_do_loads_no_heavy_library(arguments):
    script = "import sys\nfrom tracestore.cli.main import run\nassert run(sys.argv[1:]) == 0\nprint(*sys.modules)"
    for _ in range(2):
        loaded = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True, check=True)
    assert HEAVY.isdisjoint(loaded.stdout.splitlines()[-1].split())
