"""Programs are written against what these snapshots list. Add to them freely; never change or remove a line."""

import inspect
import re
from importlib import import_module

import click
import pytest
from harness import DEMO, ROOT, run

import tracestore
from tracestore.cli.main import COMMANDS, cli
from tracestore.rules import Trace
from tracestore.views.querying import PUBLIC_TABLES

HANDED_OUT = (tracestore.Session, tracestore.Step, tracestore.Finding, Trace)
OF_A_TRACE = ("cannot_show", "item", "last_reset", "of_kind")
MANUAL = "\n".join(path.read_text() for path in [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")])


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


@pytest.mark.parametrize(
    "module",
    ["tracestore", "tracestore.replay.playback", "tracestore.rules", "tracestore.sdk", "tracestore.sdk.by_hand"],
)
def test_the_python_api(module, snapshot):
    loaded = import_module(module)
    assert "\n".join(line for name in loaded.__all__ for line in describe(name, getattr(loaded, name))) == snapshot


def test_the_commands_and_their_flags(snapshot):
    def shown(parameter):
        choices = "|".join(parameter.type.choices) if isinstance(parameter.type, click.Choice) else ""
        takes = "" if getattr(parameter, "is_flag", True) else f" {choices or 'VALUE'}"
        return (
            "/".join(parameter.opts + parameter.secondary_opts)
            + takes
            + "..." * (parameter.multiple or parameter.nargs == -1)
        )

    lines = [f"{name} {shown(parameter)}" for name in COMMANDS for parameter in command_named(name).params]
    assert "\n".join(lines) == snapshot


def test_the_sql_tables(snapshot):
    run("ingest", DEMO)
    columns = {table: run("sql", f"select * from {table} limit 0").out.split() for table in PUBLIC_TABLES}
    assert {table: " ".join(names) for table, names in columns.items()} == snapshot


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help_and_is_in_the_manual(name):
    assert command_named(name).help
    assert f"tracestore {name}" in MANUAL
