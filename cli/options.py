"""Options that many commands share."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import click

if TYPE_CHECKING:
    from tracestore.ingest.report import Options
    from tracestore.settings import Settings

F = TypeVar("F", bound=Callable[..., Any])

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def _keep(context: click.Context, parameter: click.Parameter, value: str | None) -> None:
    if value is not None:
        context.meta[f"tracestore.{parameter.name}"] = value


def _kept(name: str) -> str | None:
    value: str | None = click.get_current_context().meta.get(f"tracestore.{name}")
    return value


def given_options() -> dict[str, str]:
    """Those of --store, --config and --input-format that were typed, for repeating in a suggested command."""
    meta = context.meta if (context := click.get_current_context(silent=True)) else {}
    names = ("store", "config", "input_format")
    return {"--" + name.replace("_", "-"): value for name in names if (value := meta.get(f"tracestore.{name}"))}


def store_options(command: F) -> F:
    """--store and --config, which may stand before or after the command's name. `open_store` finds them."""
    store = "The store: a folder or a postgresql:// URL. Default: $TRACESTORE_STORE, else your data folder."
    config = "The settings file. Default: the nearest tracestore.toml or pyproject.toml."
    for name, metavar, help in (("--config", "FILE", config), ("--store", "PLACE", store)):
        command = click.option(name, metavar=metavar, help=help, expose_value=False, callback=_keep)(command)
    return command


def input_format_option(command: F) -> F:
    help = "Read paths as this format or mapping, without detection."
    return click.option("--input-format", metavar="NAME", help=help, expose_value=False, callback=_keep)(command)


def _tags(context: click.Context, parameter: click.Parameter, values: Sequence[str]) -> dict[str, str]:
    for value in values:
        if not value.partition("=")[0] or "=" not in value:
            raise click.BadParameter(f"write {value!r} as KEY=VALUE")
    return dict(value.split("=", 1) for value in values)


def tag_option(help: str) -> Callable[[F], F]:
    return click.option("--tag", "tags", metavar="K=V", multiple=True, callback=_tags, help=help)


def current_settings() -> Settings:
    from tracestore.settings import load_settings

    return load_settings(_kept("config"))


def current_location() -> str:
    from tracestore.store.location import store_location

    return store_location(_kept("store"))


def ingest_options(tags: dict[str, str] | None = None, redact: bool = False) -> Options:
    from tracestore.ingest.report import Options

    return Options(tuple((tags or {}).items()), _kept("input_format"), redact)
