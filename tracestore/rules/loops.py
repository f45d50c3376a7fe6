"""The rule on calls that are repeated to no purpose."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

import orjson

from tracestore.classify.names import name_words, only_reads, role_by_name, word_set
from tracestore.classify.payload import reads_as_error, strip_wrappers
from tracestore.classify.shell import command_of, simple_commands
from tracestore.model import Step
from tracestore.rules import phrases
from tracestore.rules.rule import CannotCheck, Fault, Result, rule
from tracestore.rules.trace import Trace
from tracestore.rules.wording import quoted, tool_name

_LONGEST_CYCLE = 24  # In steps. It also keeps the time linear.
_PAUSE_SECONDS = 60
_THINKING = ("think", "plan", "verify", "review")
_VOLATILE = re.compile(
    r"""\b\w{0,20}(?:Ms|_ms|[sS]econds|[eE]lapsed|[dD]uration|At|_at|[tT]imestamp|_time|[rR]equest_?[iI]d|trace_id"""
    r"""|[cC]ached|receipt)\\?"? ?[:=] ?\\?"?[\w:.+-]+\\?"?,?"""
    r"|\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d[\d.:+Z]*|\b\d+(?:\.\d+)? ?(?:ms|s|secs?|seconds|秒)(?![a-z])"
    r"|Chunk ID: \w+|\b(?:req|tsr|toolu|call)_\w{8,}|\b0x[0-9a-f]{6,}"
)
# Calls that are meant to be made again and again.
_WAITING = word_set(
    "wait poll sleep status stdin output process watch tail heartbeat ping progress scroll next press key click "
    "screenshot snapshot yield job jobs inbox time"
)
_WAITING_COMMAND = re.compile(r"\b(?:sleep|watch|wait|tail|status|ps|pgrep|logs|checks|jobs|health\w*|kubectl|gh run)\b")
_NOT_YET = re.compile(
    r"\b(?:running|pending|in[ _]progress|queued|processing|waiting|not (?:yet|ready)|starting|building)\b"
    r"|処理中|実行中|待機中|進行中|準備中|生成中",
    re.IGNORECASE,
)
_TRANSIENT = re.compile(
    r"\b(?:408|429|50[0234]|529)\b|time[d ]*out|rate.?limit|overloaded|temporar|try again|unavailable|connection|ECONN"
    r"|network|タイムアウト|一時的|混雑|接続",
    re.IGNORECASE,
)
_LOOKING = word_set("ls cat grep rg head tail wc pwd echo nl which file stat cd tree")


@dataclass(slots=True)
class _Run:
    """The same call, made with the same result and no change between."""

    steps: list[Step]
    result: str | None = None  # Worked out at the first repeat.


@rule("stuck-loop", severity="error", help="Check that the result reaches the model, and cap the agent's retries.")
def stuck_loop(trace: Trace, *, repeats: int = 3, failures: int = 2) -> Iterator[Result]:
    """Flags a call made `repeats` times with the same result, or `failures` times with the same error.

    Why it matters: the agent spends time and tokens and learns nothing. Timings, timestamps and wrapper ids are
    ignored when results are compared.

    False alarms: polling that does not look like it. These are no loop: a write or a pause between the calls, a
    result that says a job is still running, a retry that the user asked for, and one retry after a timeout or an
    overloaded server.

    Example: the same search three times in a row, or two fetches of a page that gives 404.
    """
    calls = [step for step in trace.steps if step.tool is not None and step.kind != "answer"]
    if reason := len(calls) > 1 and trace.cannot_show("arguments"):
        yield CannotCheck(None, reason)
        return
    for run in _runs(trace, calls):
        step, count = run.steps[-1], len(run.steps)
        failed = _failed(step)
        needed = max(2, failures if failed and not _TRANSIENT.search((run.result or "")[:500]) else repeats)
        if count < needed or _polls(step, failed):
            continue
        if not failed and (step.output is None or trace.cannot_show("results")):
            yield CannotCheck(step, "a call is repeated, and the log does not show its results")
            continue
        what = f"failed {count} times with the same arguments and error ({quoted(run.result or '')})"
        what = what if failed else f"was called {count} times with the same arguments and result"
        stage = step.kind if step.kind in ("search", "fetch", "think", "verify") else None
        evidence = [repeat.n for repeat in run.steps[:6]]
        # The step that first made it a loop stays the same while the log grows.
        yield Fault(run.steps[int(needed) - 1], f"{tool_name(step)} {what}", evidence, stage=stage)


def _runs(trace: Trace, calls: list[Step]) -> list[_Run]:
    latest: dict[int, _Run] = {}
    repeated = []
    for step in calls:
        if step.outcome in ("pending", "cancelled"):
            continue
        call = hash((step.tool, step.facts.item, _arguments(step)))
        run = latest.get(call)
        if run and _goes_on(trace, run, step):
            run.steps.append(step)
            repeated += [run] if len(run.steps) == 2 else []
        else:
            latest[call] = _Run([step])
    return repeated


def _arguments(step: Step) -> bytes:
    given = step.input
    if type(given) is dict and "command" in given and "description" in given:
        given = given | {"description": None}  # A label for the user, worded anew each time.
    return orjson.dumps(given, option=orjson.OPT_SORT_KEYS)


def _goes_on(trace: Trace, run: _Run, step: Step) -> bool:
    last = run.steps[-1]
    if step.n - last.n > _LONGEST_CYCLE or step.outcome != last.outcome or _paused(last, step):
        return False
    failed = _failed(step)
    if any(_changes_things(trace, between, step, failed) for between in trace.steps[last.n : step.n - 1]):
        return False
    run.result = _result(last) if run.result is None else run.result
    return run.result == _result(step)


def _changes_things(trace: Trace, between: Step, repeat: Step, failed: bool) -> bool:
    """Whether a step gives the agent a reason to make the same call again."""
    if between.kind in ("reset", "compaction", "delegate") or trace.item(between) != trace.item(repeat) == repeat.item:
        return True
    if between.kind == "prompt":
        # The user may have mended a file or a site, but no remark mends the arguments of an API call.
        return not failed or _is_shell(repeat) or repeat.kind != "tool" or phrases.RETRY.found_in(between.text[:2000])
    if between.tool is None:
        return False
    if between.kind in _THINKING:
        return between.facts.verdict in ("PASS", "REJECT") and between.tool != repeat.tool
    if repeat.kind in _THINKING:
        return True
    if _is_shell(between):
        return not _only_looks(command_of(between.input))
    return not (between.kind in ("search", "fetch") or only_reads(between.tool) or _failed(between))


def _is_shell(step: Step) -> bool:
    return step.tool is not None and role_by_name(step.tool) == "shell"


def _only_looks(command: str) -> bool:
    return len(command) < 500 and ">" not in command and all(words[0] in _LOOKING for words in simple_commands(command))


def _failed(step: Step) -> bool:
    pages = step.facts.pages
    if step.outcome == "error" or (pages and all(page.read is False for page in pages)):
        return True
    return not _is_shell(step) and reads_as_error(step.output)


def _result(step: Step) -> str:
    _, output, details = step.body
    text = strip_wrappers(output or (orjson.dumps(details).decode() if details is not None else ""))
    # A pattern over megabytes would be slow, and results that long must be the same to the letter.
    return text if len(text) > 200_000 else " ".join(_VOLATILE.sub("", text).split())


def _polls(step: Step, failed: bool) -> bool:
    if step.kind != "tool" and step.kind != "fetch":
        return False
    output = step.output or ""
    if _is_shell(step) and _WAITING_COMMAND.search(command_of(step.input)[:2000]):
        return True
    if failed:
        return len(output) < 1000 and re.search(r"not (?:yet|ready)|still|まだ|準備中", output) is not None
    action = step.input.get("action") if isinstance(step.input, dict) else None
    waits = not _WAITING.isdisjoint(name_words(f"{step.tool}_{action}"))
    return waits or (len(output) < 1000 and _NOT_YET.search(output) is not None)


def _paused(last: Step, step: Step) -> bool:
    if not last.time or not step.time:
        return False
    waited = datetime.fromisoformat(step.time) - datetime.fromisoformat(last.ended or last.time)
    return waited.total_seconds() > _PAUSE_SECONDS * (step.n - last.n)
