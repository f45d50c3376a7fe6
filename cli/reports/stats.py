"""The figures of `stats` for the terminal."""

from __future__ import annotations

from typing import Any

from tracestore.cli.output import Figure, echo, print_table
from tracestore.cli.reports.compare_text import print_heading, print_prose
from tracestore.replay.labels import PLACEHOLDERS
from tracestore.replay.spend import WAYS
from tracestore.util.text import counted

Json = dict[str, Any]
_LISTED = 20


def print_stats(stats: Json, noun: str) -> None:
    sessions = counted(stats["sessions"], "session")
    echo(sessions if noun == "session" else f"{counted(stats['items'], noun)} in {sessions}")
    _print_thinking(stats["deep_think"], stats["items"], noun)
    _print_verdicts(stats["verdicts"], noun)
    _print_findings(stats["findings"], noun)
    if stats["score"]:
        _print_score(stats["score"], noun)
    hard = stats["hard_without_deep_think"]
    if not (hard or stats["score"] or stats["verdicts"]["all"] or stats["deep_think"]["used"]):
        print_heading("Hard cases that got no deep_think: unknown")
        echo("There is no thought, verdict or score to tell them by. Give a score with --score or --scores.")
        return
    _print_cases("Hard cases that got no deep_think", hard)
    _print_cases("Easy cases that got deep_think", stats["easy_with_deep_think"])


def _print_thinking(think: Json, total: int, noun: str) -> None:
    print_heading("deep_think")
    if think["rate"] is not None:
        echo(f"Used on {think['used']:,} of {counted(total - think['unknown'], noun)} ({think['rate']:.0%}).")
    if think["unknown"]:
        echo(f"The log does not say for {counted(think['unknown'], noun)}.")
    if not think["used"]:
        return
    searches, before, after = (think[name] for name in ("additional_searches", "confidence_before", "confidence_after"))
    extra = f"{searches['mean']:.2f} on average, over {counted(searches['n'], noun)}" if searches["n"] else "not logged"
    echo(f"Searches after it: {extra}.")
    if before["n"]:
        echo(f"Confidence: {before['mean']:.2f} before, {after['mean']:.2f} after, over {counted(before['n'], noun)}.")
    else:
        echo(f"Confidence: no {noun} states it both before and after.")
    reasons = list(think["reasons"].items())
    others = [("(others)", sum(count for _, count in reasons[_LISTED:]))] * (len(reasons) > _LISTED)
    print_table(("reason", f"{noun}s"), reasons[:_LISTED] + others)


def _print_verdicts(verdicts: Json, noun: str) -> None:
    print_heading("Verdicts")
    rows = [(verdict, calls, verdicts["last"].get(verdict, 0)) for verdict, calls in verdicts["all"].items()]
    if rows:
        print_table(("verdict", "calls", f"{noun}s that ended so"), rows)
    if verdicts["none"]:
        echo(f"No verdict on {counted(verdicts['none'], noun)}.")


def _print_findings(findings: Json, noun: str) -> None:
    print_heading("Findings")
    if findings["by_rule"]:
        print_table(("rule", "findings"), findings["by_rule"].items())
        echo()
        days = findings["by_day"].items()
        rows = [(day, sum(rules.values()), ", ".join(f"{r} {n:,}" for r, n in rules.items())) for day, rules in days]
        print_table(("day (UTC)", "findings", "rules"), rows)
    else:
        echo("None.")
    if unchecked := findings["unchecked"]:
        print_prose(f"Could not be checked: {', '.join(f'{r} ({counted(n, noun)})' for r, n in unchecked.items())}.")


def _print_score(score: Json, noun: str) -> None:
    print_heading(f"Confidence against {score['name']}")
    if score["by_confidence"]:
        rows = [
            (
                f"{band['from']:.1f} to {band['to']:.1f}",
                band["n"],
                *(Figure(f"{band[k]:.2f}") for k in ("confidence", "score")),
            )
            for band in score["by_confidence"]
        ]
        print_table(("last confidence", f"{noun}s", "mean confidence", f"mean {score['name']}"), rows)
    else:
        echo(f"No scored {noun} states a confidence.")
    if score["correlation"] is not None:
        echo(f"Correlation: {score['correlation']:+.2f}.")
    groups = {way: score[f"{way}_deep_think"] for way in ("with", "without")}
    means = [f"{g['mean']:.2f} {way} deep_think ({counted(g['n'], noun)})" for way, g in groups.items() if g["n"]]
    if means:
        caution = " The agent chose when to think, so this is not its effect: `compare` measures that."
        print_prose(f"Mean {score['name']}: {', '.join(means)}.{caution * (len(means) > 1)}")
    if score["unscored"]:
        echo(f"No score for {counted(score['unscored'], noun)}.")


def _print_cases(title: str, cases: list[Json]) -> None:
    print_heading(f"{title}: {len(cases):,}")
    if cases:
        rows = [(case["item"], case["session"], ", ".join(case["signs"])) for case in cases[:_LISTED]]
        print_table(("item", "session", "signs"), rows)
    if len(cases) > _LISTED:
        echo(f"and {len(cases) - _LISTED:,} more, which --json lists")


def print_spend(spend: Json) -> None:
    print_heading("Spend")
    cost = _cost(spend) or "no known cost"
    echo(f"{spend['input_tokens']:,} tokens in, {spend['output_tokens']:,} out, {cost}.")
    if partial := spend["sessions_with_partial_output_tokens"]:
        print_prose(f"In {counted(partial, 'session')}, {PLACEHOLDERS}.")
    if spend["cost"] is None and spend["known_cost"]:
        print_prose("A cost that ends in + leaves out responses that have no known price.")
    for way in WAYS:
        groups = spend[f"by_{way}"]
        shown = groups[-_LISTED:] if way == "day" else groups[:_LISTED]
        if any(group[way] for group in groups):
            echo()
            rows = [(group[way] or "(unknown)", *_tokens(group), _cost(group)) for group in shown]
            print_table(("day (UTC)" if way == "day" else way, "tokens in", "out", "cost"), rows)
        if len(groups) > _LISTED:
            echo(f"and {len(groups) - _LISTED:,} more, which --json lists")


def _tokens(group: Json) -> list[Figure]:
    return [Figure(f"{group[name]:,}") for name in ("input_tokens", "output_tokens")]


def _cost(group: Json) -> Figure | None:
    if group["cost"] is None and not group["known_cost"]:
        return None
    return Figure(f"{'~' * group['cost_estimated']}${group['known_cost']:,.3f}{'+' * (group['cost'] is None)}")
