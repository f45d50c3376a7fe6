"""Options and help that many commands share."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce
from typing import TYPE_CHECKING, Any, TypeVar

import click

from tracestore.errors import nearest_name

if TYPE_CHECKING:
    from tracestore.ingest.report import Options
    from tracestore.settings import Settings

F = TypeVar("F", bound=Callable[..., Any])

_USUAL_ENCODINGS = ("utf-8", "utf-16", "shift_jis", "euc-jp", "euc-kr", "gbk", "big5", "cp1252", "latin-1")

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def examples(*lines: str) -> str:
    """A command's `epilog`. The `\\b` keeps click from rewrapping the lines."""
    heading = "Examples:" if len(lines) > 1 else "Example:"
    return "\n  tracestore ".join([f"\b\n{heading}", *lines])


def _keep(context: click.Context, parameter: click.Parameter, value: str | None) -> None:
    if value is not None:
        context.meta[f"tracestore.{parameter.name}"] = value


def _kept(name: str) -> str | None:
    value: str | None = click.get_current_context().meta.get(f"tracestore.{name}")
    return value


def given_options() -> dict[str, str]:
    """Those of --store, --config, --input-format and --encoding that were typed, to repeat in a suggested command."""
    meta = context.meta if (context := click.get_current_context(silent=True)) else {}
    names = ("store", "config", "input_format", "encoding")
    return {"--" + name.replace("_", "-"): value for name in names if (value := meta.get(f"tracestore.{name}"))}


def together(*options: Callable[[Any], Any]) -> Callable[[F], F]:
    """Several options as one decorator. Help lists them in this order."""
    return lambda command: reduce(lambda inner, option: option(inner), reversed(options), command)


def _kept_option(name: str, metavar: str, help: str, callback: Callable[..., None] = _keep) -> Callable[[F], F]:
    """One that the command's function is not given, since `open_store` and its like look it up."""
    return click.option(name, metavar=metavar, help=help, expose_value=False, callback=callback)


# They may stand before or after the command's name.
store_option = _kept_option(
    "--store", "PLACE", "The store: a folder or a postgresql:// URL. Default: $TRACESTORE_STORE, else your data folder."
)
config_option = _kept_option(
    "--config", "FILE", "The settings file. Default: the nearest tracestore.toml or pyproject.toml."
)


def subcommand(*lines: str, wraps_program: bool = False) -> Callable[[Callable[..., Any]], click.Command]:
    """A command with these examples, --store and --config. With `wraps_program`, an argument ends our options."""
    settings = {"allow_interspersed_args": not wraps_program}
    make = click.command(epilog=examples(*lines), context_settings=settings)
    return lambda function: config_option(store_option(make(function)))


def _keep_encoding(context: click.Context, parameter: click.Parameter, name: str | None) -> None:
    if name is None:
        return
    from tracestore.util.content import codec_name

    try:
        _keep(context, parameter, codec_name(name))
    except (LookupError, ValueError):
        advice = nearest_name(name.lower(), _USUAL_ENCODINGS)
        raise click.BadParameter(f"there is no encoding `{name}`; {advice}") from None


input_format_option = together(
    _kept_option("--input-format", "NAME", "Read paths as this format or mapping, without detection."),
    _kept_option(
        "--encoding", "NAME", "Read paths in this encoding, such as euc-kr or gbk, without detection.", _keep_encoding
    ),
)


def _tags(context: click.Context, parameter: click.Parameter, values: Sequence[str]) -> dict[str, str]:
    for value in values:
        if not value.partition("=")[0] or "=" not in value:
            raise click.BadParameter(f"write {value!r} as KEY=VALUE")
    return dict(value.split("=", 1) for value in values)


def tag_option(help: str) -> Callable[[F], F]:
    return click.option("--tag", "tags", metavar="K=V", multiple=True, callback=_tags, help=help)


period_options = together(
    click.option("--since", metavar="DATE", help="Only sessions that started on or after this day or time (UTC)."),
    click.option("--until", metavar="DATE", help="Only sessions that started on or before this day or time (UTC)."),
)
# The fields of a `Selection`.
selection_options = together(
    click.option("--format", "format", metavar="NAME", help="Only sessions of this log format."),
    tag_option("Only sessions with this tag."),
    period_options,
    click.option("--rule", metavar="ID", help="Only sessions with a finding of this rule."),
    click.option(
        "--where", metavar="SQL", help="Only sessions where this holds, of the session or of one of its steps."
    ),
)


def current_settings() -> Settings:
    from tracestore.settings import load_settings

    return load_settings(_kept("config"))


def current_location() -> str:
    from tracestore.store.location import store_location

    return store_location(_kept("store"))


def ingest_options(tags: dict[str, str] | None = None, redact: bool = False) -> Options:
    from tracestore.ingest.report import Options

    return Options(tuple((tags or {}).items()), _kept("input_format"), redact, _kept("encoding"))
