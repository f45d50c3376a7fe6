"""Calls that the agent made again, though it had seen the result and nothing had changed."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, Any

import orjson

from tracestore.classify.names import name_words, only_reads, role_by_name, word_set
from tracestore.classify.payload import VOLATILE, fields_of, first_text, reads_as_error, strip_wrappers
from tracestore.classify.refusals import reads_as_denial
from tracestore.classify.shell import command_of, simple_commands
from tracestore.model import Step
from tracestore.util.amounts import seconds_between
from tracestore.util.patterns import lazy

if TYPE_CHECKING:
    from tracestore.analysis.trace import Trace

_LONGEST_CYCLE = 32  # In steps. It also keeps the time linear.
_LONGEST_ERROR = 1000  # A longer output is a report, such as a test run's, and asking it anew is diagnosis.
_PAUSE_SECONDS = 60
_THINKING = ("think", "plan", "verify", "review")
# Calls that are meant to be made again and again.
_WAITING = word_set(
    "wait poll sleep status stdin output process watch tail heartbeat ping progress scroll next press key click "
    "screenshot snapshot yield job jobs inbox time"
)
_WAITING_WORDS = word_set("sleep start-sleep watch wait tail status ps pgrep logs checks jobs kubectl")
# Each of these starts something new, even if its receipt says "queued".
_STARTING = word_set("create submit send post publish enqueue add")
_UNDER_WAY = lazy(
    r"\b(?:running|pending|in[ _]progress|queued|processing|waiting|not (?:yet|ready)|starting|building)\b"
    r"|処理中|実行中|待機中|進行中|準備中|生成中"
)
_TRANSIENT = lazy(
    r"\b(?:408|429|50[0234]|529)\b|time[d ]*out|rate.?limit|overloaded|temporar|try again|unavailable|connection|ECONN"
    r"|network|fetch failed\W*$|EAI_AGAIN|socket|タイムアウト|一時的|混雑|接続"
)
# The user asks for another try.
_RETRY = lazy(
    r"\b(?:again|retry|re-?run|once more|one more time|fixed|should work|continue)"
    r"|もう[一1]|再[度試実]|リトライ|直し|続け"
)
_RECEIPT = lazy(
    r"(?:(?:\b|_|(?-i:(?<=[a-z])(?=I)))(?:id|ts|uuid|number)\b\W{1,5}|#)[\w.:-]+|\b[0-9a-f-]{32,36}\b|https?://\S+"
)
_DIGITS = lazy(r"\d+")
_EXIT_STATUS = lazy(r"^\W?(?:command )?exit(?:ed with)? code:? [1-9]")
_BARE_EXIT = lazy(r"\W*(?:(?:command |process )?exit\w*(?: with)?(?: code)?|no output|returncode|output|\W|\d)*\Z")
_ON_FILES = word_set("edit editor write patch replace file")
_LOOKING = word_set("ls cat grep rg head tail wc pwd echo nl which file stat cd tree")
_TARGETS = word_set("id path url urls query queries q pattern name program")


@dataclass(slots=True)
class Repeat:
    """Attempts with one result. Each is a model response that had seen the result of the one before."""

    steps: list[Step]
    result: str | None = None  # Worked out at the first repeat.
    varied: str | None = None  # What differed between the calls, if anything did.
    explores: bool = False  # Each call was for another page, file or query.
    in_a_row: int = 1  # The most attempts with no other work, and no word from the user, between them.
    _streak: int = 1

    @property
    def failed(self) -> bool:
        return _failed(self.steps[-1])

    @property
    def may_pass(self) -> bool:
        """Whether the error is of a kind that goes away by itself."""
        return self.failed and _TRANSIENT.search(_message(self.steps[-1])[:500]) is not None

    @property
    def may_be_waiting(self) -> bool:
        return len(self.result or "") < 1000 and _UNDER_WAY.search(self.result or "") is not None

    @property
    def misses_the_fault(self) -> bool:
        """Whether the error is about something that the calls kept, so that varying the rest could not help."""
        first, last = self.steps[0], self.steps[-1]
        if _is_shell(last):
            kept = set(command_of(first.input).split()[1:]) & set(command_of(last.input).split())
        else:
            fields, varied = fields_of(last.input, 0), _differences(first.input, last.input)
            if _keeps_its_record(varied, last):
                return True
            kept = {text for name in fields.keys() - varied for text in (name, str(fields[name]))}
        error = self.error.lower().replace("_", "")
        return any(len(text) > 3 and text.lower().replace("_", "") in error for text in kept)

    @property
    def error(self) -> str:
        return _message(self.steps[-1])

    def add(self, step: Step, directly: bool) -> None:
        self.steps.append(step)
        self._streak = self._streak + 1 if directly else 1
        self.in_a_row = max(self.in_a_row, self._streak)


class Repeats:
    """Iterates over the runs of two or more attempts: first those of one call, then those of a call that varies."""

    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._calls = [
            step
            for step in trace.steps
            if step.tool is not None and step.kind != "answer" and step.outcome != "pending" and not step.facts.not_run
        ]
        self._again: set[Step] = set()  # Calls that did again what had just been done, so they changed nothing.

    def __iter__(self) -> Iterator[Repeat]:
        runs = [*self._of_one_call(), *self._of_varied_calls()]
        runs = [run for run in runs if not reads_as_denial(run.steps[-1].output)]
        return (run for run in runs if not self._trace.is_script(run.steps[0]) and not _polls(run.steps[-1]))

    def _of_one_call(self) -> list[Repeat]:
        latest: dict[int, Repeat] = {}
        on_path: dict[str, int] = {}
        runs = []
        for step in self._calls:
            call = self._trace.once(step, _call_hash)
            run, path = latest.get(call), _written_path(step)
            is_undone = path is not None and on_path.get(path, call) != call
            if path is not None:
                on_path[path] = call
            if run and self._in_one_response(run.steps[-1], step):
                self._again.add(step)
                continue
            if run and not is_undone and step.n - (last := run.steps[-1]).n <= _LONGEST_CYCLE:
                goes_on = not self._is_justified(last, step)
                is_idle = (goes_on or self._does_nothing_new(last, step)) and not _polls(step)
                # Comparing results is the slow part, so it comes last.
                if (goes_on or is_idle) and self._same_result(run, step):
                    self._again.update([step] if is_idle else ())
                    if goes_on:
                        run.add(step, self._follows_directly(last, step))
                        runs += [run] if len(run.steps) == 2 else []
                        continue
            latest[call] = Repeat([step])
        return runs

    def _of_varied_calls(self) -> list[Repeat]:
        latest: dict[tuple[str | None, str], Repeat] = {}
        runs = []
        short = (step for step in self._calls if len(step.output or "") <= _LONGEST_ERROR)
        failures = [step for step in short if _failed(step) and not _BARE_EXIT.match(step.output or "")]
        for step in failures if len(failures) > 1 else ():
            key = step.tool, _DIGITS.sub("", self._result(step))
            run = latest.get(key)
            if run and self._in_one_response(run.steps[-1], step):
                continue
            varied = _differences(run.steps[-1].input, step.input) if run else []
            is_alike = len(varied) <= 1 or _keeps_its_record(varied, step)
            if run and is_alike and not self._is_justified(run.steps[-1], step):
                runs += [run] if varied and run.varied is None else []
                run.varied = run.varied or next(iter(varied), None)
                run.explores |= any(map(_is_a_target, varied)) and not _keeps_its_record(varied, step)
                run.add(step, self._follows_directly(run.steps[-1], step))
            else:
                latest[key] = Repeat([step])
        return runs

    def _does_nothing_new(self, last: Step, step: Step) -> bool:
        """Whether a write only does again what it did. `git checkout` does its work anew after other changes."""
        if not _is_shell(step):
            return not only_reads(step.tool or "")
        changes = (other for other in self._trace.steps[last.n : step.n - 1] if self._changes_things(other, step))
        return len(list(islice(changes, 2))) < 2  # Two commands may take turns.

    def _same_result(self, run: Repeat, step: Step) -> bool:
        if step.outcome != (last := run.steps[-1]).outcome:
            return False
        run.result = self._result(last) if run.result is None else run.result
        return step.body[1:] == last.body[1:] or run.result == self._result(step)

    def _result(self, step: Step) -> str:
        _, output, details = step.body
        text = strip_wrappers(output or (orjson.dumps(details).decode() if details is not None else ""))
        # A pattern over megabytes would be slow, and results that long must be the same to the letter.
        if len(text) > 200_000:
            return text
        # A write gets a new receipt each time, and so may an error. What a read returns is news.
        if step.n in self._trace.acts and not _failed(step):
            return ""
        text = VOLATILE.sub("", text)
        writes = step.kind == "tool" and not _is_shell(step) and not only_reads(step.tool or "")
        if len(text) < _LONGEST_ERROR and (writes or _failed(step)):
            text = _RECEIPT.sub("", text)
        return " ".join(text.split())

    def _in_one_response(self, last: Step, step: Step) -> bool:
        if step.within and step.within == last.within:
            return True
        if step.time and last.ended and last.time and last.time <= step.time < last.ended:
            return True
        return step.n - last.n <= _LONGEST_CYCLE and all(s.parallel for s in self._trace.steps[last.n : step.n])

    def _follows_directly(self, last: Step, repeat: Step) -> bool:
        return not any(
            step.kind == "prompt" or (self._is_work(step) and not self._in_one_response(last, step))
            for step in self._trace.steps[last.n : repeat.n - 1]
        )

    def _is_work(self, step: Step) -> bool:
        is_call = step.tool is not None and step.kind not in _THINKING and not self._trace.is_script(step)
        return is_call and step not in self._again and not step.facts.not_run and not _failed(step)

    def _is_justified(self, last: Step, repeat: Step) -> bool:
        """Whether the agent had a reason to make the call again."""
        if repeat.n - last.n > _LONGEST_CYCLE or _paused(last, repeat):
            return True
        return any(self._changes_things(between, repeat) for between in self._trace.steps[last.n : repeat.n - 1])

    def _changes_things(self, between: Step, repeat: Step) -> bool:
        trace = self._trace
        if between.kind in ("reset", "compaction", "delegate") or between.facts.item not in (None, trace.item(repeat)):
            return True
        if between.kind == "prompt":
            # The user may have mended a file or a site, but no remark mends the arguments of an API call.
            asked = between.turn == repeat.turn and _RETRY.search(between.text[:2000])
            return bool(asked) or not _is_refused_by_an_api(repeat)
        if between.tool is None or trace.is_script(between) or between.facts.not_run:
            return False
        if between.kind == "tool" and between in self._again:
            return False
        if between.kind in _THINKING:
            return between.facts.verdict in ("PASS", "REJECT") and between.tool != repeat.tool
        # Going back to an index between its articles is browsing.
        if repeat.kind in _THINKING or (repeat.kind == "fetch" and not _failed(repeat) and self._reads_anew(between)):
            return True
        if _is_shell(between) and between.kind == "tool":
            return not _only_looks(command_of(between.input))
        return not (between.kind in ("search", "fetch") or only_reads(between.tool) or _failed(between))

    def _reads_anew(self, step: Step) -> bool:
        pages = (self._trace.pages(step).find(page.url) for page in step.facts.pages)
        return any(page and page.read == step.n for page in pages)


def _call_hash(step: Step) -> int:
    return hash((step.tool, step.facts.item, orjson.dumps(_arguments(step.input), option=orjson.OPT_SORT_KEYS)))


def _arguments(given: Any) -> Any:
    if type(given) is dict and "command" in given and "description" in given:
        return given | {"description": None}  # A label for the user, worded anew each time.
    return given


def _differences(one: Any, other: Any) -> list[str]:
    """The arguments that differ. A command's are its words."""
    ours, theirs = (fields_of(_arguments(given), 0) or {"input": given} for given in (one, other))
    names = [name for name in ours | theirs if ours.get(name) != theirs.get(name)]
    if names in (["command"], ["cmd"]) and (words := set(command_of(one).split()) ^ set(command_of(other).split())):
        is_another_program = not words.isdisjoint(command_of(one).split()[:1])
        return ["program" if is_another_program else "url" if "://" in "".join(words) else names[0]] * (
            (len(words) + 1) // 2
        )
    return names


def _keeps_its_record(varied: list[str], step: Step) -> bool:
    """Whether it is another write to the same id, whatever its other arguments."""
    id = next((name for name in fields_of(step.input, 0) if name.rpartition("_")[2] == "id"), None)
    return id is not None and id not in varied and not only_reads(step.tool or "") and _is_refused_by_an_api(step)


def _is_a_target(argument: str) -> bool:
    return argument.rpartition("_")[2] in _TARGETS


def _written_path(step: Step) -> str | None:
    given = step.input
    path = given.get("file_path") or given.get("path") if type(given) is dict else None
    return path if type(path) is str and not only_reads(step.tool or "") else None


def _is_refused_by_an_api(step: Step) -> bool:
    is_api = step.kind == "tool" and not _is_shell(step) and _ON_FILES.isdisjoint(name_words(step.tool or ""))
    return (
        is_api
        and _failed(step)
        and not _TRANSIENT.search(_message(step)[:500])
        and "file_path" not in fields_of(step.input, 0)
    )


def _is_shell(step: Step) -> bool:
    return step.tool is not None and role_by_name(step.tool) == "shell"


def _only_looks(command: str) -> bool:
    return len(command) < 500 and ">" not in command and all(words[0] in _LOOKING for words in simple_commands(command))


def _failed(step: Step) -> bool:
    pages = step.facts.pages
    if step.outcome == "error" or (pages and all(page.read is False for page in pages)):
        return True
    # Some hosts call any command that ran a success, and put its exit status in the text.
    return bool(_EXIT_STATUS.search(step.text[-200:])) if _is_shell(step) else reads_as_error(step.output)


def _message(step: Step) -> str:
    """The error alone, where the result is JSON around it."""
    output = step.output or ""
    return strip_wrappers((output.startswith("{") and first_text(fields_of(output, 0), "error", "message")) or output)


def _polls(step: Step) -> bool:
    if step.kind not in ("tool", "fetch") or _starts_something(step):
        return False
    output = step.output or ""
    status = first_text(fields_of(output), "status", "state") if len(output) < 4000 else None
    if _UNDER_WAY.search(status or (output if len(output) < 60 and step.kind == "tool" else "")):
        return True
    if _is_shell(step):
        command = command_of(step.input)[:2000]
        # A `tail` after a pipe only shortens the output.
        words = (word.lower() for words in simple_commands(command.replace("| tail", "| head")) for word in words[:3])
        return not _WAITING_WORDS.isdisjoint(words) or "gh run" in command or "/health" in command
    action = step.input.get("action") if isinstance(step.input, dict) else None
    return not _failed(step) and not _WAITING.isdisjoint(name_words(f"{step.tool}_{action}"))


def _starts_something(step: Step) -> bool:
    words = name_words(step.tool or "")
    return not _STARTING.isdisjoint(words) and _WAITING.isdisjoint(words) and not only_reads(step.tool or "")


def _paused(last: Step, step: Step) -> bool:
    waited = seconds_between(last.ended or last.time, step.time) if last.time else None
    return (waited or 0) > _PAUSE_SECONDS * (step.n - last.n)
