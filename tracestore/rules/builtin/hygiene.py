"""Rules for any agent: invented ids, leaked secrets and budgets."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import orjson

from tracestore.analysis.ids import unseen_ids
from tracestore.analysis.trace import Trace
from tracestore.classify.names import name_words, word_set
from tracestore.classify.spelling import field_name
from tracestore.model import Step
from tracestore.rules.messages import quoted, tool_name
from tracestore.rules.rule import CannotCheck, Fault, Result, rule
from tracestore.secrets import Secret, find_secrets

_ID = re.compile(r"#?(?=.*\d)[A-Za-z0-9][A-Za-z0-9_:.-]{3,80}")
_CREATING = word_set(
    "create add new insert register save write put upsert set start spawn publish post record log todo"
)
# The caller makes these up by design.
_CHOSEN = word_set("request correlation idempotency trace client model call use branch")


@lru_cache(maxsize=4096)
def _holds_ids(key: str) -> bool:
    words = field_name(key).split("_")
    return words[-1] in ("id", "ids") and _CHOSEN.isdisjoint(words)


def _ids_in(value: Any, key: str = "", depth: int = 4) -> Iterator[tuple[str, str]]:
    if type(value) is dict and depth:
        for name, inner in value.items():
            if type(inner) in (dict, list) or _holds_ids(name):
                yield from _ids_in(inner, name, depth - 1)
    elif type(value) is list and depth:
        for inner in value:
            yield from _ids_in(inner, key, depth - 1)
    elif type(value) in (str, int) and _holds_ids(key) and _ID.fullmatch(str(value)):
        yield key, str(value)


def _names_something_new(step: Step, key: str) -> bool:
    words = name_words(step.tool or "")
    thing = field_name(key).split("_")[0]
    return not _CREATING.isdisjoint(words) and (thing in words or thing in ("id", "item", "article", "story", "news"))


@rule("invented-id", stage="think", help="Have the agent look the id up, or ask for it, before it makes the call.")
def invented_id(trace: Trace) -> Iterator[Result]:
    """Flags an id in a call's arguments that appears in no earlier prompt or result.

    Why it matters: a guessed id fails at best, and at worst is somebody else's. An id is a value with a digit in it,
    under a key such as `id`, `order_id` or `itemIds`.

    False alarms: an id from a system prompt or a tool's description that the log leaves out, and one that the agent
    rightly puts together from parts. An id given to something that the call creates is left alone. A log that
    starts in the middle of the session cannot show that an id was invented.

    Example: the user gives only a name, and the agent calls `get_order(order_id="A-10442")`.
    """
    used = [
        (step, id)
        for step in trace.of_kind("tool")
        for key, id in _ids_in(step.input)
        if not _names_something_new(step, key)
    ]
    reason = trace.cannot_show("results") or trace.late_start
    if "prompts" in trace.session.blind or not trace.of_kind("prompt"):
        reason = "the log does not show prompts"
    for step, id in unseen_ids(trace, used) if used else ():
        if reason:
            yield CannotCheck(None, reason)
            return
        yield Fault(step, f"{tool_name(step)} is given the id {quoted(id)}, which appears nowhere earlier", (), id)


@rule("secret-in-trace", help="Revoke it. `tracestore ingest --redact` keeps secrets out of the store.")
def secret_in_trace(trace: Trace) -> Iterator[Result]:
    """Flags a key or token in a step, once, where it first appears. It is shown masked.

    Why it matters: the model's provider has seen it, and so will anyone with whom the log is shared.

    False alarms: test keys and public keys. Placeholders such as `sk-your-key-here` are left alone.

    Example: the agent runs `cat .env`.
    """
    found: set[str] = set()
    for step in trace.steps:
        for index, secret in enumerate(trace.once(step, _secrets_in)):
            if secret.value not in found:
                found.add(secret.value)
                place = f"a call of {tool_name(step)}" if step.tool else f"the {step.kind}"
                yield Fault(step, f"{secret.what} in {place}: {secret.masked}", subject=f"{secret.what} {index + 1}")


def _secrets_in(step: Step) -> tuple[Secret, ...]:
    given, output, details = step.body
    data = orjson.dumps((given, output, details) if details is not None or given is not None else output)
    return tuple(find_secrets(data))


@rule("over-budget", severity="error", help="Look for the steps that used the most, or raise the limit in [budgets].")
def over_budget(
    trace: Trace, *, tokens: int | None = None, cost: float | None = None, steps: int | None = None
) -> Iterator[Result]:
    """Flags a session that used more `tokens`, `cost` or `steps` than `[budgets]` allows.

    Why it matters: a run that gets there by brute force passes every other rule. Tokens are input and output
    together, cost is in US dollars, and each subagent is held to the budget on its own. There is no budget by default.

    False alarms: none, but where the log lacks tokens or prices the rule cannot check.

    Example: with `steps = 40` under `[budgets]`, the 41st step.
    """
    if tokens is cost is steps is None or not (own := [step for step in trace.steps if not step.inherited]):
        return
    if steps is not None and len(own) > steps:
        yield Fault(own[int(steps)], f"the session took {len(own):,} steps, over the budget of {steps:,}", (), "steps")
    spends = [spend for spend in trace.session.spends if not spend.inherited]
    counted = [s for s in spends if s.input_tokens is not None or s.output_tokens is not None]
    used_tokens = [(s.step, float((s.input_tokens or 0) + (s.output_tokens or 0))) for s in counted]
    costs = [(s.step, s.cost) for s in spends if s.cost is not None]
    for name, limit, amounts, complete, shown in (
        ("tokens", tokens, used_tokens, bool(counted), "{:,.0f} tokens"),
        ("cost", cost, costs, trace.session.cost is not None, "${:,.4f}"),
    ):
        if limit is None:
            continue
        total = round(sum(amount for _, amount in amounts), 10)
        if total > limit:
            message = f"the session used {shown.format(total)}, over the budget of {shown.format(limit)}"
            yield Fault(_where_passed(trace, amounts, limit) or own[-1], message, (), name)
        elif not complete:
            yield CannotCheck(None, f"the log does not show the session's {name}")


def _where_passed(trace: Trace, amounts: list[tuple[int | None, float]], limit: float) -> Step | None:
    total = 0.0
    for n, amount in sorted((n, amount) for n, amount in amounts if n):
        total += amount
        if total > limit and not trace.steps[n - 1].inherited:
            return trace.steps[n - 1]
    return None
