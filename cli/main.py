"""The `tracestore` command: finds a subcommand without importing the others, and turns errors into messages."""

from __future__ import annotations

import gc
import os
import signal
import sys
from importlib import import_module

import click

from tracestore import __version__
from tracestore.cli.options import config_option, store_option
from tracestore.cli.output import print_error
from tracestore.errors import TracestoreError, nearest_name

# Each is the function `command` of the module of that name in commands/.
SECTIONS = {
    "Check logs": {
        "demo": "Try it on scripted sample logs.",
        "check": "Report findings; exit 1 on an error.",
        "ingest": "Keep agent logs in the store.",
        "serve": "Receive OpenTelemetry traces into the store.",
        "formats": "List the log formats that are read.",
        "rules": "List the rules, or explain one.",
    },
    "Debug a run": {
        "tui": "Browse failures, and step through a session.",
        "why": "Trace an answer's claims to their sources.",
        "replay": "Print what the agent knew at a step.",
        "show": "Print a session's steps, or one step in full.",
        "file": "Print a file as it was after a step.",
        "diff": "Align two runs and show where they part.",
    },
    "Test an agent in CI": {
        "record": "Record any agent's model calls.",
        "rerun": "Run it again with no key, or with a step changed.",
        "proxy": "Record or play back a stdio MCP server.",
        "snapshot": "Hold runs against stored snapshots.",
    },
    "Decide an experiment": {
        "compare": "Say whether arm B is better than arm A, and at what cost.",
        "review": "Score both arms' stories blind, beside their sources.",
        "judge": "Ask a model whether stories follow from their pages.",
        "stats": "Show spend, and how thinking and verifying are used.",
        "mcp": "Give an agent thinking tools that record themselves.",
        "tag": "Set or remove sessions' tags, such as their arm.",
    },
    "Query the store": {
        "sessions": "List sessions.",
        "search": "Find text in prompts, calls, results and thoughts.",
        "sql": "Run a read-only query.",
        "export": "Write sessions in another format.",
    },
    "Look after the store": {
        "audit": "Check the log's hash chains.",
        "rebuild": "Remake the views from the log.",
        "backup": "Copy the store, while it is in use.",
        "push": "Copy the store into a shared one.",
        "forget": "Remove sessions from disk for good.",
    },
}
COMMANDS = [name for section in SECTIONS.values() for name in section]


class LazyCommands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name not in COMMANDS:
            raise TracestoreError(f"there is no command `{cmd_name}`", nearest_name(cmd_name, COMMANDS))
        command: click.Command = import_module(f"tracestore.cli.commands.{cmd_name}").command
        command.name = cmd_name
        return command

    def invoke(self, ctx: click.Context) -> object:
        try:
            status = super().invoke(ctx)
            sys.stdout.flush()
        except BrokenPipeError:
            # Click would exit 1, which here means findings.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 141
        return status

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, section in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(8), summary) for name, summary in section.items()])


@click.group(cls=LazyCommands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="tracestore", message="%(prog)s %(version)s")
@store_option
@config_option
def cli() -> None:
    """A store and replay debugger for the decisions of AI agents.

    Start with `tracestore demo`, or with `tracestore check PATH` on your agent's logs.
    `tracestore COMMAND --help` gives a command's options, with examples.

    Exit status: 0 done, 1 findings or differences, 2 something could not be read or written.
    """


def run(arguments: list[str] | None = None) -> int:
    try:
        status = cli.main(arguments, prog_name="tracestore", standalone_mode=False)
        return status if isinstance(status, int) else 0
    except click.ClickException as error:
        error.show()
    except TracestoreError as error:
        print_error(error.message, error.help)
    except (click.Abort, KeyboardInterrupt):
        print_error("interrupted; what was stored so far is whole", "run the command again to carry on")
        return 130
    except Exception as error:
        if os.environ.get("TRACESTORE_DEBUG"):
            raise
        if isinstance(error, OSError) and error.strerror:
            print_error(f"{error.filename}: {error.strerror}" if error.filename else error.strerror)
        else:
            print_error(f"tracestore crashed: {error!r}", "this is a bug; set TRACESTORE_DEBUG=1 to see where")
    return 2


def _end_by_signal(number: int, _: object) -> None:
    from tracestore.util.scratch import remove_scratch_folders

    remove_scratch_folders()
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)


def main() -> None:
    for number in signal.Signals:
        if number.name in ("SIGHUP", "SIGTERM") and signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, _end_by_signal)
    # Logs decode into millions of short-lived objects without cycles, which the collector would keep walking.
    gc.set_threshold(200_000, 20, 100)
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    status = run()
    gc.freeze()  # Else the interpreter walks every object once more as it exits.
    sys.exit(status)
