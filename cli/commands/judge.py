from __future__ import annotations

import os
import sys
from contextlib import closing
from itertools import islice
from typing import Any

import click

from tracestore.analysis.trace import Trace
from tracestore.cli.arms import open_arm
from tracestore.cli.opening import open_existing_store
from tracestore.cli.options import json_option, selection_options, subcommand
from tracestore.cli.output import echo, print_error
from tracestore.cli.reports.judge import estimate_line, print_dry_run, print_run
from tracestore.errors import TracestoreError
from tracestore.judge.client import Client, ServerFailed, api_key, base_url
from tracestore.judge.run import Request, Run
from tracestore.store import Store
from tracestore.store.filters import Selection


@subcommand(
    "judge arm=baseline arm=thinking --model MODEL --dry-run",
    "judge --since 2026-08-22 --model MODEL --url http://localhost:8000/v1",
)
@click.argument("sessions", nargs=-1)
@click.option("--url", metavar="URL", help="The base address of an OpenAI-compatible server. There is no default.")
@click.option("--model", metavar="NAME", required=True, help="The model to ask.")
@click.option("--api-key-env", metavar="NAME", help="The environment variable that holds the key. Default: no key.")
@click.option("--proxy", metavar="URL", help="Connect through this HTTP proxy. Default: none.")
@click.option("--limit", type=click.IntRange(min=0), help="Send at most this many requests.")
@click.option("--retry", is_flag=True, help="Ask again where a reply was thrown away.")
@click.option("--dry-run", is_flag=True, help="Print what would be sent and its estimated cost, and send nothing.")
@selection_options
@json_option
def command(
    sessions: tuple[str, ...],
    url: str | None,
    model: str,
    api_key_env: str | None,
    proxy: str | None,
    limit: int | None,
    retry: bool,
    dry_run: bool,
    as_json: bool,
    **filters: Any,
) -> int:
    """Ask a model whether each statement of a story follows from the story's pages.

    This sends the stories and their pages, with secrets masked, to the address that you give. The verdicts are kept in
    the store, where `check` shows them as `judged-unsupported`. They are the model's opinion.

    Each of SESSIONS is a session in the store, or a tag K=V. With none and no filter, the whole store is judged.

    Exit status: 0 done, whatever the verdicts; 2 the server failed, or a reply was thrown away.
    """
    if url is None and not dry_run:
        raise TracestoreError(
            "judge has no default address, and takes none from the environment",
            "name your server with --url, or see what would be sent with --dry-run",
        )
    if not (model := model.strip()):
        raise TracestoreError("--model is empty", "give the name by which your server knows the model")
    if path := next((name for name in sessions if name == "-" or os.path.exists(name)), None):
        raise TracestoreError(
            f"{path} is a path, and verdicts are kept with their sessions in the store",
            "run `tracestore ingest PATH --tag K=V`, then judge K=V",
        )
    url = None if url is None else base_url(url)
    with open_existing_store() as store:
        if dry_run or url is None:
            run = _gather(store, model, sessions, Selection(**filters))
            print_dry_run(run, [*islice(run.requests(retry), limit)], url, as_json)
            return 0
        key = None if api_key_env is None else api_key(api_key_env)
        with closing(Client(url, model, key, proxy)) as client:
            run = _gather(store, model, sessions, Selection(**filters))
            failure = _send(run, [*islice(run.requests(retry), limit)], client)
        run.reuse()
    print_run(run, as_json)
    if failure:
        print_error(failure.message, failure.help)
    return 2 if failure or run.has_discarded else 0


def _named(store: Store, reference: str) -> set[str]:
    if "=" not in reference:
        return {store.read.resolve(reference)}
    with open_arm(reference) as (_, selection):
        return set(selection.ids(store))


def _gather(store: Store, model: str, references: tuple[str, ...], filters: Selection) -> Run:
    chosen = set(filters.ids(store))
    if references:
        chosen &= {id for reference in references for id in _named(store, reference)}
    run, short_id = Run(store.log, model), store.read.short_ids()
    # A subagent reports to its parent, and tells no reader anything.
    for id in filter(chosen.__contains__, store.read.session_ids(roots_only=True)):
        run.add(Trace(store.read.tree(id), store.settings), short_id(id))
    if not run.entries:
        raise TracestoreError(
            "there is nothing to judge: no answer, post or saved article here rests on a page whose text is in the log",
            "`tracestore sessions` lists the sessions, and `tracestore why SESSION` shows what an answer rests on",
        )
    return run


def _send(run: Run, requests: list[Request], client: Client) -> ServerFailed | None:
    if not requests:
        return None
    echo(f"Sending {estimate_line(requests, run.model, client.url)}.", err=True)
    try:
        with click.progressbar(
            run.send(requests, client), len(requests), show_pos=True, file=sys.stderr, hidden=not sys.stderr.isatty()
        ) as answered:
            for _ in answered:
                pass
    except ServerFailed as failure:
        return failure
    return None
