import subprocess
import sys
import tomllib

import pytest
from harness import DEMO, ROOT

SETUP = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
HEAVY = {"eventsourcing", "genai_prices", "mcp", "orjson", "pydantic", "rich", "sqlite_utils", "textual", "zstandard"}


def test_every_package_goes_into_the_wheel():
    found = {
        ".".join([package, *init.parent.relative_to(ROOT / folder).parts])
        for package, folder in SETUP["package-dir"].items()
        for init in (ROOT / folder).rglob("__init__.py")
    }
    assert found == set(SETUP["packages"])


@pytest.mark.parametrize("arguments", [["--help"], ["ingest", str(DEMO)]], ids=["help", "unchanged ingest"])
def test_a_command_with_nothing_to_do_loads_no_heavy_library(arguments):
    script = "import sys\nfrom tracestore.cli.main import run\nassert run(sys.argv[1:]) == 0\nprint(*sys.modules)"
    for _ in range(2):
        loaded = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True, check=True)
    assert HEAVY.isdisjoint(loaded.stdout.splitlines()[-1].split())
