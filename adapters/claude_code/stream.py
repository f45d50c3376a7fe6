"""What `claude -p` prints with `--output-format stream-json` or `json`."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

from tracestore.adapters.claude_code.speaker import Speaker, subagent_id
from tracestore.adapters.claude_code.transcript import SECOND_HAND
from tracestore.sdk import Action, SessionDraft, Transcript, Usage

_NOT_STEPS = frozenset({"auth_status", "rate_limit_event", "stream_event", "tool_progress", "tool_use_summary"})
_COUNTS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")


@dataclass
class _Run:
    """One process. Its `result` lines give running totals, subagents and side requests included."""

    key: str | None = None
    cost: float = 0
    responses: dict[str, SessionDraft] = field(default_factory=dict)
    settled: int = 0


class StreamReader:
    def __init__(self, out: Transcript) -> None:
        self._out = out
        self._speakers: dict[tuple[str, str | None], Speaker] = {}
        self._agent_ids: dict[str, str] = {}
        self._runs: dict[str, _Run] = {}

    def read(self, record: dict[str, Any]) -> None:
        kind, session_id = record["type"], record["session_id"]
        if kind in _NOT_STEPS:
            return
        if kind not in ("assistant", "user", "system", "result"):
            self._out.unknown(kind)
            return
        speaker = self._speaker(session_id, record.get("parent_tool_use_id"))
        run = self._runs.setdefault(session_id, _Run())
        if kind == "assistant":
            speaker.assistant(record)
            run.responses[record["message"].get("id")] = speaker.draft
        elif kind == "user":
            speaker.user(record, session_id)
            self._name_subagent(record, session_id)
        elif kind == "result":
            self._close(speaker, record, run)
        elif record.get("subtype") == "init":
            tags = {"cwd": record.get("cwd"), "version": record.get("claude_code_version")}
            speaker.draft.tags |= {tag: value for tag, value in tags.items() if value}
        elif record.get("subtype") == "task_started" and record.get("tool_use_id"):
            self._agent_ids[record["tool_use_id"]] = record["task_id"]
        else:
            speaker.system(record)
        if speaker.has_prompt:
            speaker.draft.blind.discard("prompts")

    def _speaker(self, session_id: str, call: str | None) -> Speaker:
        speaker = self._speakers.get((session_id, call))
        if speaker is None:
            agent = call and self._agent_ids.get(call, call)
            speaker = Speaker(self._out, subagent_id(session_id, agent) if agent else session_id, SECOND_HAND)
            speaker.draft.blind.add("prompts")
            if call:
                # A subagent's closing response is printed only as the result of its parent's call.
                speaker.draft.blind.add("answers")
                speaker.draft.name, speaker.draft.parent = f"agent-{agent}", self._out.identify(session_id)
                self._link(call, speaker.draft)
            self._speakers[session_id, call] = speaker
        self._out.session(speaker.logged_id)
        return speaker

    def _link(self, call: str, child: SessionDraft) -> None:
        for caller in self._speakers.values():
            if action := caller.draft.get(call):
                action.child, child.parent = child.id, caller.draft.id

    def _name_subagent(self, record: dict[str, Any], session_id: str) -> None:
        """Older versions give the id that the subagent's own transcript has only with its result."""
        result = record.get("tool_use_result")
        if isinstance(result, dict) and (agent := result.get("agentId")):
            child = self._speakers.get((session_id, record["message"]["content"][0]["tool_use_id"]))
            logged_id = subagent_id(session_id, agent)
            if child and all(other.logged_id != logged_id for other in self._speakers.values()):
                self._out.rename(child.draft, logged_id)
                child.logged_id, child.draft.name = logged_id, f"agent-{agent}"

    def _close(self, main: Speaker, result: dict[str, Any], run: _Run) -> None:
        key = main.key_of(result)
        if result.get("is_error") or result.get("subtype", "success") != "success":
            errors = "\n".join(map(str, result.get("errors") or ()))
            main.add(key, Action("error", output=errors or result.get("result") or result.get("subtype")))
        elif not run.responses and result.get("result"):
            main.add(key, Action("answer", output=result["result"]))
        if not run.responses:
            main.draft.blind |= {"searches", "search_results", "fetches", "arguments", "results"}
        cost = result.get("total_cost_usd") or 0
        if cost < run.cost:  # The totals began again: a later run was appended to the same file.
            run.key, run.responses = None, dict(list(run.responses.items())[run.settled :])
        run.key, run.cost, run.settled = run.key or key, cost, len(run.responses)
        _settle(main.draft, run, _totals(result))


def _totals(result: dict[str, Any]) -> list[Usage]:
    def total(counts: dict[str, Any], names: tuple[str, ...], model: str | None, cost: float | None) -> Usage:
        fresh, output, read, written = (counts.get(name) or 0 for name in names)
        return Usage(fresh + read + written, output, read, written, model, cost, total=True)

    if by_model := result.get("modelUsage"):
        names = ("inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
        return [total(counts, names, model, counts.get("costUSD")) for model, counts in by_model.items()]
    names = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
    return [total(result["usage"], names, None, result.get("total_cost_usd"))] if result.get("usage") else []


def _settle(main: SessionDraft, run: _Run, totals: list[Usage]) -> None:
    """Gives the main session what the totals hold beyond the printed responses, and shares out the cost by tokens."""
    printed = [(draft, key, usage) for key, draft in run.responses.items() if (usage := draft.usage(key))]
    models = [total.model and total.model.removesuffix("[1m]") for total in totals]
    if totals and (len(set(models)) < len(models) or any(usage.model not in models for _, _, usage in printed)):
        totals, models = [_pooled(totals)], [None]
    for index, (model, rest) in enumerate(zip(models, totals, strict=True)):
        covered = [entry for entry in printed if model in (None, entry[2].model)]
        for count in _COUNTS:
            setattr(rest, count, max(0, getattr(rest, count) - sum(getattr(usage, count) for _, _, usage in covered)))
        tokens = _tokens(rest) + sum(_tokens(usage) for _, _, usage in covered)
        if rest.cost is not None and tokens:
            price = rest.cost / tokens
            rest.cost = price * _tokens(rest)
            for draft, key, usage in covered:
                draft.spend(key, replace(usage, cost=price * _tokens(usage)))
        main.spend(f"{run.key}.{index}", rest)


def _pooled(totals: list[Usage]) -> Usage:
    costs = [total.cost for total in totals if total.cost is not None]
    pooled = Usage(cost=sum(costs) if len(costs) == len(totals) else None, total=True)
    for count in _COUNTS:
        setattr(pooled, count, sum(getattr(total, count) for total in totals))
    return pooled


def _tokens(usage: Usage) -> int:
    return (usage.input_tokens or 0) + (usage.output_tokens or 0)
