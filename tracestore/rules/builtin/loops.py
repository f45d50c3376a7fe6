"""The rule on calls that are repeated to no purpose."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache

import orjson

from tracestore.analysis import phrases
from tracestore.analysis.trace import Trace
from tracestore.classify.names import name_words, only_reads, role_by_name, word_set
from tracestore.classify.payload import VOLATILE, fields_of, first_text, reads_as_error, strip_wrappers
from tracestore.classify.shell import command_of, simple_commands
from tracestore.model import Step
from tracestore.rules.messages import quoted, tool_name
from tracestore.rules.rule import CannotCheck, Fault, Result, rule

_LONGEST_CYCLE = 32  # In steps. It also keeps the time linear.
_PAUSE_SECONDS = 60
_THINKING = ("think", "plan", "verify", "review")
# Calls that are meant to be made again and again.
_WAITING = word_set(
    "wait poll sleep status stdin output process watch tail heartbeat ping progress scroll next press key click "
    "screenshot snapshot yield job jobs inbox time"
)
_WAITING_COMMAND = re.compile(
    r"\b(?:sleep|watch|wait|tail|status|ps|pgrep|logs|checks|jobs|health\w*|kubectl|gh run)\b"
)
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
_OUTSIDE_FAULT = re.compile(
    rf"{_TRANSIENT.pattern}|file|permission|denied|auth|log ?in|token|reject|権限|認証", re.IGNORECASE
)
_ON_FILES = word_set("edit editor write patch replace file")
_LOOKING = word_set("ls cat grep rg head tail wc pwd echo nl which file stat cd tree")


@dataclass(slots=True)
class _Run:
    """The same call, made with the same result and no change between."""

    steps: list[Step]
    result: str | None = None  # Worked out at the first repeat.


@rule(
    "stuck-loop",
    severity="error",
    stage="think",
    help="Check that the result reaches the model, and cap the agent's retries.",
)
def stuck_loop(trace: Trace, *, repeats: int = 3, failures: int = 2) -> Iterator[Result]:
    """Flags a call made `repeats` times with the same result, or `failures` times with the same error.

    Why it matters: the agent spends time and tokens and learns nothing. Timings, timestamps and wrapper ids are
    ignored when results are compared. A write to one id that is refused `repeats` times counts too, if an error
    comes back unchanged, though the agent varies the other arguments.

    False alarms: polling that does not look like it. These are no loop: a write or a pause between the calls, a
    result that says a job is still running, a retry that the user asked for, and one retry after a timeout or an
    overloaded server.

    Example: the same search three times in a row, or two fetches of a page that gives 404.
    """
    calls = [step for step in trace.steps if step.tool is not None and step.kind != "answer"]
    if reason := len(calls) > 1 and trace.cannot_show("arguments"):
        yield CannotCheck(None, reason)
        return
    reported: set[Step] = set()
    for run in _runs(trace, calls):
        step, count = run.steps[-1], len(run.steps)
        failed = _failed(step)
        needed = max(2, failures if failed and not _TRANSIENT.search((run.result or "")[:500]) else repeats)
        if count < needed or trace.is_script(step) or _polls(step, failed):
            continue
        reported.update(run.steps)
        if not failed and (step.output is None or trace.cannot_show("results")):
            yield CannotCheck(step, "a call is repeated, and the log does not show its results")
            continue
        if step.facts.verdict and not (step.facts.item or step.facts.claim):
            yield CannotCheck(step, "the same verdict is repeated, and the log does not say whether on the same item")
            continue
        what = f"failed {count} times with the same arguments and error ({quoted(_error_in(run.result or '', step))})"
        what = what if failed else f"was called {count} times with the same arguments and result"
        stage = step.kind if step.kind in ("search", "fetch", "think", "verify") else None
        evidence = [repeat.n for repeat in run.steps[:6]]
        # The step that first made it a loop stays the same while the log grows.
        yield Fault(run.steps[int(needed) - 1], f"{tool_name(step)} {what}", evidence, stage=stage)
    for steps in _refusals(trace, calls):
        error, times = Counter(map(_result, steps)).most_common(1)[0]
        if len(steps) >= repeats and times > 1 and reported.isdisjoint(steps):
            what = f"was refused {len(steps)} times for the same id, {times} of them with {quoted(error)}"
            yield Fault(steps[int(repeats) - 1], f"{tool_name(steps[0])} {what}", [step.n for step in steps[:6]])


def _refusals(trace: Trace, calls: list[Step]) -> list[list[Step]]:
    """Runs of writes to one thing that were all refused, whatever their other arguments."""
    latest: dict[object, list[Step]] = {}
    runs = []
    for step in calls:
        if step.kind == "tool" and _writes_records(step.tool or "") and _failed(step) and (target := _target(step)):
            run = latest.get(target)
            if not run or _TRANSIENT.search((step.output or "")[:500]) or _is_justified(trace, run[-1], step):
                run = latest[target] = []
                runs.append(run)
            run.append(step)
    return runs


@lru_cache(maxsize=4096)
def _writes_records(tool: str) -> bool:
    # Trying another command, file or query after an error is how an agent finds its way.
    return role_by_name(tool) != "shell" and not only_reads(tool) and _ON_FILES.isdisjoint(name_words(tool))


def _target(step: Step) -> tuple[str | None, str, str] | None:
    ids = (field for field in fields_of(step.input, 0).items() if field[0] == "id" or field[0].endswith("_id"))
    return next(((step.tool, name, str(value)) for name, value in ids), None)


def _runs(trace: Trace, calls: list[Step]) -> list[_Run]:
    latest: dict[int, _Run] = {}
    repeated = []
    for step in calls:
        if step.outcome in ("pending", "cancelled"):
            continue
        call = trace.once(step, _call_hash)
        run = latest.get(call)
        if run and _goes_on(trace, run, step):
            run.steps.append(step)
            repeated += [run] if len(run.steps) == 2 else []
        else:
            latest[call] = _Run([step])
    return repeated


def _call_hash(step: Step) -> int:
    return hash((step.tool, step.facts.item, _arguments(step)))


def _arguments(step: Step) -> bytes:
    given = step.input
    if type(given) is dict and "command" in given and "description" in given:
        given = given | {"description": None}  # A label for the user, worded anew each time.
    return orjson.dumps(given, option=orjson.OPT_SORT_KEYS)


def _goes_on(trace: Trace, run: _Run, step: Step) -> bool:
    last = run.steps[-1]
    if step.outcome != last.outcome or _is_justified(trace, last, step):
        return False
    run.result = _result(last) if run.result is None else run.result
    return run.result == _result(step)


def _is_justified(trace: Trace, last: Step, repeat: Step) -> bool:
    """Whether the agent had a reason to make the same call again."""
    if repeat.n - last.n > _LONGEST_CYCLE or _paused(last, repeat):
        return True
    return any(_changes_things(trace, between, repeat) for between in trace.steps[last.n : repeat.n - 1])


def _changes_things(trace: Trace, between: Step, repeat: Step) -> bool:
    if between.kind in ("reset", "compaction", "delegate") or between.facts.item not in (None, trace.item(repeat)):
        return True
    if between.kind == "prompt":
        # The user may have mended a file or a site, but no remark mends the arguments of an API call.
        asked = between.turn == repeat.turn and phrases.RETRY.found_in(between.text[:2000])
        return asked or repeat.kind != "tool" or _is_shell(repeat) or not _failed(repeat) or _may_be_mended(repeat)
    if between.tool is None or trace.is_script(between):
        return False
    if between.kind in _THINKING:
        return between.facts.verdict in ("PASS", "REJECT") and between.tool != repeat.tool
    if repeat.kind in _THINKING or (
        repeat.kind == "fetch" and _reads_a_new_page(trace, between) and not _failed(repeat)
    ):
        return True
    if _is_shell(between):
        return not _only_looks(command_of(between.input))
    return not (between.kind in ("search", "fetch") or only_reads(between.tool) or _failed(between))


def _reads_a_new_page(trace: Trace, step: Step) -> bool:
    # Going back to an index between its articles is browsing.
    sources = (trace.pages(step).find(page.url) for page in step.facts.pages)
    return any(source and source.read == step.n for source in sources)


def _may_be_mended(step: Step) -> bool:
    return not _ON_FILES.isdisjoint(name_words(step.tool or "")) or bool(
        _OUTSIDE_FAULT.search((step.output or "")[:500])
    )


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
    return text if len(text) > 200_000 else " ".join(VOLATILE.sub("", text).split())


def _error_in(result: str, step: Step) -> str:
    """The message alone, where the result is JSON around it."""
    message = first_text(fields_of(step.output, 0), "error", "message") if result.startswith("{") else None
    return strip_wrappers(message) if message else result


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
