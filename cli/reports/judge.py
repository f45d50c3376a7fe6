"""What `judge` prints: the requests of a dry run, or the model's doubts and how they agree with the user's marks."""

from __future__ import annotations

from collections import Counter
from typing import Any

import click
import orjson

from tracestore.cli.output import echo, json_of, print_json
from tracestore.judge.questions import INSTRUCTIONS
from tracestore.judge.run import Bill, Request, Run
from tracestore.model import Opinion
from tracestore.util.text import counted, one_line, printable


def estimate_line(requests: list[Request], model: str, url: str | None) -> str:
    where = f" at {url}" if url else ""
    return printable(
        f"{counted(len(requests), 'request')} to {model}{where}: about {_priced(_expected(requests, model))}"
    )


def print_dry_run(run: Run, requests: list[Request], url: str | None, as_json: bool) -> None:
    if as_json:
        listed = [{"session": r.entry.session, "step": r.entry.step, "messages": r.messages} for r in requests]
        estimate = _bill_json(_expected(requests, run.model))
        print_json({"model": run.model, "url": url, "requests": listed, "estimate": estimate, **_coverage(run)})
        return
    if requests:
        echo(click.style("Each request starts with these instructions:", bold=True) + f"\n{INSTRUCTIONS}\n")
    for request in requests:
        echo(click.style(printable(f"{request.entry.name} step {request.entry.step}"), bold=True))
        echo(json_of(orjson.loads(request.messages[-1]["content"])).decode() + "\n")
    _print_left_out(run)
    echo(f"Nothing was sent. It would take {estimate_line(requests, run.model, url)}.")


def print_run(run: Run, as_json: bool) -> None:
    judged = [(entry, opinion) for entry in run.entries for opinion in run.opinions(entry)]
    counts = Counter(_outcome(opinion) for _, opinion in judged)
    counts["not_asked"] = sum(len(entry.question.statements) for entry in run.entries) - len(judged)
    if as_json:
        verdicts = [
            {"session": entry.session, "step": entry.step, "statement": one.statement, "outcome": _outcome(one)}
            | {"quote": one.quote or None, "url": entry.question.url_of(one), "reason": one.reason or None}
            for entry, one in judged
        ]
        statements = {name: counts[name] for name in _OUTCOMES}
        totals = {"statements": statements, "agreement": _agreement(run), "spent": _bill_json(run.bill)}
        print_json({"model": run.model, "verdicts": verdicts, **_coverage(run), **totals})
        return
    for entry, opinion in judged:
        if opinion.is_doubt:
            echo(click.style(printable(f"{entry.name} step {entry.step}"), bold=True) + f"  {_line(opinion.statement)}")
            echo(f"  page   {opinion.quote}  {_line(entry.question.url_of(opinion) or '')}")
            echo(f"  model  {opinion.reason or opinion.verdict}\n")
    parts = ", ".join(f"{counts[name]:,} {words}" for name, words in _OUTCOMES.items() if counts[name])
    stories = f"{counted(counts.total(), 'statement')} in {counted(len(run.entries), 'story', 'stories')}"
    echo(printable(f"In the opinion of {run.model}, of {stories}: {parts}."))
    for reason, count in Counter(one.reason for _, one in judged if one.verdict == "discarded").most_common(5):
        echo(printable(f"  {count:,} thrown away: {reason}"))
    if counts["discarded"]:
        echo("  --retry asks about those again.")
    _print_left_out(run)
    _print_agreement(run)
    sent = len(run.bill.requests)
    echo(f"Sent {counted(sent, 'request')}: {_priced(run.bill)}." if sent else "Nothing was paid for in this run.")


_OUTCOMES = {
    "supported": "supported",
    "unsupported": "unsupported",
    "cannot_check": "not found in the part of the sources that it saw",
    "discarded": "with no verdict",
    "not_asked": "not asked yet",
}


def _outcome(opinion: Opinion) -> str:
    return "unsupported" if opinion.is_doubt else "cannot_check" if opinion.verdict == "absent" else opinion.verdict


def _line(text: str) -> str:
    return one_line(text, 400)


def _coverage(run: Run) -> dict[str, int]:
    return {"stories": len(run.entries), "stories_without_pages": run.without_pages}


def _print_left_out(run: Run) -> None:
    if run.without_pages:
        echo(f"Left out: {counted(run.without_pages, 'story', 'stories')} with no page's text in the log.")


def _agreement(run: Run) -> dict[str, dict[str, int]]:
    counts, names = run.agreement(), {True: "doubted", False: "passed", None: "undecided"}
    return {mark: {name: counts[mark, doubts] for doubts, name in names.items()} for mark in ("right", "wrong")}


def _print_agreement(run: Run) -> None:
    right, wrong = _agreement(run).values()
    rights, wrongs = right["doubted"] + right["passed"], wrong["doubted"] + wrong["passed"]
    if rights + wrongs:
        echo(
            f"It agrees with your marks on {right['passed'] + wrong['doubted']:,} of"
            f" {counted(rights + wrongs, 'story', 'stories')}: it doubts {wrong['doubted']:,} of the {wrongs:,} that"
            f" you marked wrong, and {right['doubted']:,} of the {rights:,} that you marked right."
        )
    if undecided := right["undecided"] + wrong["undecided"]:
        echo(f"Not compared with your marks: {counted(undecided, 'story', 'stories')} that it has not judged whole.")
    elif not rights + wrongs:
        echo("How far to trust it is unknown: mark some of these stories with `tracestore review`, and run this again.")


def _expected(requests: list[Request], model: str) -> Bill:
    return Bill(model, [request.expected_tokens for request in requests])


def _priced(bill: Bill) -> str:
    if (tokens := bill.tokens) is None:
        return "the server did not count the tokens"
    cost = "no known price" if bill.cost is None else f"~${bill.cost:,.4f} at list prices"
    return f"{tokens[0]:,} tokens in and {tokens[1]:,} out, {cost}"


def _bill_json(bill: Bill) -> dict[str, Any]:
    given, written = bill.tokens or (None, None)
    return {"requests": len(bill.requests), "input_tokens": given, "output_tokens": written, "cost": bill.cost}
