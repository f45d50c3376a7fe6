import re
import subprocess
import sys
from graphlib import TopologicalSorter

import grimp
import pytest
from harness import DEMO, ROOT

from tracestore.views.querying import PUBLIC_TABLES
from tracestore.views.schema import _TABLES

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


def test_no_modules_import_each_other_in_a_cycle():
    graph = grimp.build_graph("tracestore", exclude_type_checking_imports=True, cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    assert "tracestore.tui.app" in TopologicalSorter(imports).static_order()


def test_only_the_views_and_the_store_know_the_inner_tables():
    inner = re.compile(rf"select .*\b(?:from|join) (?:{'|'.join(_TABLES.keys() - set(PUBLIC_TABLES))})\b")
    files = [path for top in ("tracestore", "cli", "replay", "tui") for path in (ROOT / top).rglob("*.py")]
    knowing = {path.parent.name for path in files if inner.search(path.read_text())}
    assert knowing == {"views", "store"}
