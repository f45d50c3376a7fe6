"""Programs are written against what these snapshots list. Add to them freely; never change or remove a line."""

import inspect
import re
import shutil
from importlib import import_module
from pathlib import Path

import click
import pytest
from harness import DEMO, FIXTURES, ROOT, run
from json_keys import key_paths
from manual import PAGES, parse

import tracestore
from tracestore.cli.main import COMMANDS, cli
from tracestore.model import Facts
from tracestore.replay.playback import Playback
from tracestore.rules import Trace
from tracestore.views.querying import PUBLIC_TABLES

MODULES = ("tracestore", "tracestore.replay.playback", "tracestore.rules", "tracestore.sdk", "tracestore.sdk.by_hand")
HANDED_OUT = (tracestore.Session, tracestore.Step, tracestore.Finding, Trace)
OF_A_TRACE = ("cannot_show", "item", "last_reset", "of_kind")
JSON_COMMANDS = (
    "ingest demo weakened-test --tag arm=a",
    "formats",
    "rules stuck-loop",
    "check",
    "sessions",
    "show false-pass --at 3",
    "search example",
    "replay false-pass --at 7",
    "replay guilty",
    "file guilty",
    "why wrong-figure",
    "diff false-pass sound-run",
    "compare experiment/plain.jsonl experiment/think.jsonl --by item",
    "stats",
    "tag false-pass arm=b",
    "audit",
)
MANUAL = "\n".join(path.read_text() for path in PAGES)


def signature(function):
    parameters = inspect.signature(function).parameters.values()
    bare = inspect.Signature([parameter.replace(annotation=inspect.Parameter.empty) for parameter in parameters])
    return re.sub(r" at 0x\w+", "", str(bare))


def describe(name, value):
    if not inspect.isclass(value):
        yield name + (signature(value) if inspect.isfunction(inspect.unwrap(value)) else "")
        return
    yield name + ("" if value in HANDED_OUT or issubclass(value, Exception) else signature(value))
    for member, inner in sorted(vars(value).items()):
        if member in OF_A_TRACE if value is Trace else not member.startswith("_"):
            yield f"{name}.{member}" + (signature(inner) if inspect.isfunction(inner) else "")


def command_named(name):
    return cli.get_command(click.Context(cli), name)


@pytest.mark.parametrize("module", MODULES)
def test_the_python_api(module, snapshot):
    loaded = import_module(module)
    assert "\n".join(line for name in loaded.__all__ for line in describe(name, getattr(loaded, name))) == snapshot


def test_the_page_on_the_api_lists_exactly_what_is_public():
    rows = re.findall(r"^\| `([\w.]+)` \| `([^`]+)` \|", (ROOT / "docs/python.md").read_text(), re.MULTILINE)
    listed = {owner: set(names.split()) for owner, names in rows}
    assert {module: listed.pop(module) for module in MODULES} == {
        module: set(import_module(module).__all__) for module in MODULES
    }
    classes = {one.__name__: one for one in (*HANDED_OUT, Facts, tracestore.Recorder, Playback)}
    assert listed.keys() == classes.keys()
    assert [(owner, name) for owner in listed for name in listed[owner] if not hasattr(classes[owner], name)] == []


def test_the_commands_and_their_flags(snapshot):
    def shown(parameter):
        choices = "|".join(parameter.type.choices) if isinstance(parameter.type, click.Choice) else ""
        takes = "" if getattr(parameter, "is_flag", True) else f" {choices or 'VALUE'}"
        return (
            "/".join(parameter.opts + parameter.secondary_opts)
            + takes
            + "..." * (parameter.multiple or parameter.nargs == -1)
        )

    lines = [f"{name} {shown(parameter)}" for name in sorted(COMMANDS) for parameter in command_named(name).params]
    assert "\n".join(lines) == snapshot


def test_the_documented_attributes(snapshot):
    page = (ROOT / "docs" / "python.md").read_text()
    classes = {
        "Session": tracestore.Session,
        "Step": tracestore.Step,
        "Facts": Facts,
        "Finding": tracestore.Finding,
    }
    listed = {name: re.search(rf"^\| `{name}` \| `([\w ]+)`", page, re.MULTILINE)[1] for name in classes}
    assert [word for name, words in listed.items() for word in words.split() if not hasattr(classes[name], word)] == []
    assert listed == snapshot


def test_the_json_keys(snapshot):
    for folder in (DEMO, FIXTURES / "experiment", FIXTURES / "rules" / "weakened-test"):
        shutil.copytree(folder, folder.name)
    keys = {line: " ".join(sorted(key_paths(run(*line.split(), "--json").json))) for line in JSON_COMMANDS}
    assert keys == snapshot


def test_the_sql_tables(snapshot):
    run("ingest", DEMO)
    columns = {table: run("sql", f"select * from {table} limit 0").out.split() for table in PUBLIC_TABLES}
    assert {table: " ".join(names) for table, names in columns.items()} == snapshot
    for told in (command_named("sql").help, (ROOT / "docs/querying.md").read_text()):
        assert {name for names in columns.values() for name in names} <= set(re.findall(r"\w+", told))


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help_with_examples_and_is_in_the_manual(name):
    Path("page.txt").touch()  # --edit reads its file as it is parsed.
    command = command_named(name)
    _, *examples = command.epilog.split("\n  ")
    assert command.help and examples
    for example in examples:
        assert example.startswith(f"tracestore {name}") and f"  {example}\n" in run(name, "--help").out
        parse(example)
    assert f"tracestore {name}" in MANUAL
