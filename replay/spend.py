"""Where tokens and money went: by project, model, tool and day."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from tracestore.analysis.spending import Spending, paid
from tracestore.classify.names import bare_name
from tracestore.model import Spend
from tracestore.store import Store
from tracestore.store.filters import Selection

WAYS = ("project", "model", "tool", "day")
NO_CALL = "(no call)"
_WITH_SUBAGENTS = """
    with recursive chosen(id) as (
        select id from sessions where {} union select s.id from sessions s join chosen on s.parent = chosen.id)
    select id, project, output_tokens_partial from sessions where id in chosen"""


@dataclass
class _Sum:
    input_tokens: float = 0
    output_tokens: float = 0
    known_cost: float = 0
    has_unpriced: bool = False
    estimated: bool = False

    def add(self, spend: Spend, cost: float | None, share: float = 1) -> None:
        self.input_tokens += (spend.input_tokens or 0) * share
        self.output_tokens += (spend.output_tokens or 0) * share
        self.known_cost += (cost or 0) * share
        self.has_unpriced |= cost is None
        self.estimated |= cost is not None and spend.logged_cost is None

    def as_json(self) -> dict[str, Any]:
        known = round(self.known_cost, 10)
        tokens = {"input_tokens": round(self.input_tokens), "output_tokens": round(self.output_tokens)}
        costs = {"cost": None if self.has_unpriced else known, "known_cost": known, "cost_estimated": self.estimated}
        return tokens | costs


def spend_summary(store: Store, selection: Selection) -> dict[str, Any] | None:
    """None where no log has usage. An unknown project, model or day is None too."""
    where, parameters = selection.as_sql(store)
    total, partial = _Sum(), 0
    sums: dict[str, dict[str | None, _Sum]] = {way: {} for way in WAYS}
    for id, project, has_placeholders in store.read.rows(_WITH_SUBAGENTS.format(where), parameters):
        partial += has_placeholders
        for spend, tools in _responses(store, id):
            cost = spend.cost
            total.add(spend, cost)
            names = [project], [spend.model], tools, [spend.time and spend.time[:10]]
            for way, sharing in zip(WAYS, names, strict=True):
                for name in sharing:
                    sums[way].setdefault(name, _Sum()).add(spend, cost, 1 / len(sharing))
    store.read.queries.save_rates()
    if not sums["model"]:
        return None
    summary = total.as_json() | {"sessions_with_partial_output_tokens": partial}
    for way, by_name in sums.items():
        names_in_order = sorted(by_name, key=lambda name: (-by_name[name].known_cost, -by_name[name].input_tokens))
        ordered = sorted(by_name, key=lambda day: day or "") if way == "day" else names_in_order
        summary[f"by_{way}"] = [{way: name} | by_name[name].as_json() for name in ordered]
    return summary


def _responses(store: Store, session: str) -> Iterator[tuple[Spend, list[str | None]]]:
    """Each with the tools that it called. Those of a total are unknown."""
    spending: Spending = store.read.queries.spending(session)
    called: dict[int | None, list[str | None]] = {}
    query = "select n, tool from steps where session = ? and tool is not null and not inherited"
    for n, tool in store.read.rows(query, [session]) if spending.spends else ():
        called.setdefault(spending.start_of(n), []).append(bare_name(tool))
    for spend in paid(spending.spends):
        yield spend, [None] if spend.step is None else called.get(spend.step, [NO_CALL])
