"""Decides a `--fail-if` condition: a SQL expression in which each metric is a table of one row."""

from __future__ import annotations

import re
import sqlite3
from contextlib import closing
from math import copysign, inf

from tracestore.errors import TracestoreError, nearest_name
from tracestore.replay.compare.comparison import Comparison, Metric
from tracestore.replay.compare.conclusions import percent

Fields = dict[str, float | None]
_FIELDS = ("a", "b", "diff", "percent", "low", "high", "p", "n", "rose", "fell")
_UNKNOWN: Fields = dict.fromkeys(_FIELDS)
_HELP = f"write it like `score.fell or tokens.percent > 20`; each metric has {', '.join(_FIELDS)}"


def holds(condition: str, comparison: Comparison) -> bool:
    """Raises TracestoreError where it cannot be decided, since a gate must not pass on what was not measured."""
    tables = _tables(comparison)
    used = {name: fields for name, fields in tables.items() if name in condition.lower()}
    totals: Fields = {"pairs": comparison.pairs, "unpaired": sum(len(comparison.unpaired(side)) for side in (0, 1))}
    sources = [*used.items(), ("", totals)]
    selects = (f'(select {", ".join(f"? as {field}" for field in fields)}) as "{name}"' for name, fields in sources)
    values = [value for _, fields in sources for value in fields.values()]
    # SQLite reads an unknown "name" as text, which would make a typing mistake true or false for ever.
    query = f"select ({condition.replace(chr(34), '`')}\n) from {', '.join(selects)}"
    with closing(sqlite3.connect(":memory:")) as database:
        try:
            (answer,) = database.execute(query, values).fetchone()
        except sqlite3.Error as error:
            raise TracestoreError(f"--fail-if `{condition}`: {error}", _help(condition, tables)) from None
    if answer is None:
        unknown = [one for one in comparison.uncompared.values() if _identifier(one.name) in used]
        why = "; ".join(f"{one.name}: {one.reason}" for one in unknown) or "the logs do not show a value in it"
        raise TracestoreError(f"--fail-if `{condition}` cannot be decided ({why})", "gate on what both arms log")
    if answer not in (0, 1):
        raise TracestoreError(f"--fail-if `{condition}` gives {answer}, not true or false", _HELP)
    return bool(answer)


def _help(condition: str, tables: dict[str, Fields]) -> str:
    wrong = (name for name in re.findall(r"\b([^\W\d]\w*)\.", condition) if name.lower() not in tables)
    return next((nearest_name(name, tables) for name in wrong), _HELP)


def _identifier(name: str) -> str:
    return re.sub(r"\W+", "_", name.removeprefix("findings.")).lower()


def _tables(comparison: Comparison) -> dict[str, Fields]:
    silent: Fields = dict.fromkeys(_FIELDS, 0) | {"p": 1, "n": comparison.pairs}
    tables = {
        _identifier(rule): silent if a and b else _UNKNOWN | {"a": 0 if a else None, "b": 0 if b else None}
        for rule, (a, b) in comparison.silent_rules.items()
    }
    tables |= {_identifier(name): _UNKNOWN | {"a": a, "b": b} for name, a, b, _ in comparison.uncompared.values()}
    tables |= {_identifier(name): _fields(metric) for name, metric in comparison.metrics.items()}
    rules = [_fields(metric) for metric in comparison.metrics.values() if metric.kind == "findings"]
    any_rule: Fields = {way: any(rule[way] for rule in rules) for way in ("rose", "fell")}
    tables.setdefault("findings", any_rule)
    if comparison.score:
        tables.setdefault("score", tables[_identifier(comparison.score)])
    return tables


def _fields(metric: Metric) -> Fields:
    share = percent(metric)
    return {
        "a": metric.a,
        "b": metric.b,
        "diff": metric.diff,
        "percent": round(share, 9) if share is not None else metric.diff and copysign(inf, metric.diff),
        "low": metric.result.low,
        "high": metric.result.high,
        "p": metric.result.p,
        "n": len(metric.points),
        "rose": metric.detected and metric.diff > 0,
        "fell": metric.detected and metric.diff < 0,
    }
