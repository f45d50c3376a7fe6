from __future__ import annotations

from tracestore.cli.options import current_settings, json_option, subcommand
from tracestore.cli.output import print_json, print_table, print_warning
from tracestore.errors import TracestoreError
from tracestore.sdk.registry import adapter_class, format_names


@subcommand("formats")
@json_option
def command(as_json: bool) -> None:
    """List the log formats that are read, plugins and your own mappings included.

    Any of them may be gzipped, in zstd, or inside a zip or tar file.
    """
    rows = []
    for name in format_names():
        try:
            rows.append((name, adapter_class(name).description))
        except TracestoreError as error:
            print_warning(error.message)
    settings = current_settings()
    rows += [(name, f"Your mapping in {settings.path}") for name in settings.table("mappings")]
    if as_json:
        print_json([{"name": name, "description": description} for name, description in rows])
    else:
        print_table(("format", "what it reads"), rows)
