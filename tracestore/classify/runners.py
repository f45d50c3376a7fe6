"""Whether a command ran tests, and how they went. The output decides, since a pipe hides the exit status."""

from __future__ import annotations

import re

from tracestore.classify.names import word_set
from tracestore.classify.shell import pipelines
from tracestore.model import Tests
from tracestore.util.patterns import lazy

# These show text that already exists, such as an old log.
SHOWING = word_set(
    "cat grep egrep rg ag head tail less more sed awk cut sort uniq nl bat jq zcat zgrep diff find git gh glab curl "
    "wget echo printf type get-content select-string journalctl"
)
_SILENT = word_set("cd pushd popd export source . set ls pwd wc mkdir rm cp mv touch sleep which true fi done for")
_RUNNERS = word_set("tox nox jest mocha ava rspec karma cypress bats behave prove")
_TEST_WORD = lazy(r"(?:^|[\W_]|py|vi|unit|run|next|go|doc|^c)(?:tests?|specs?)(?:$|[\W_]|sum)|phpunit", re.NOFLAG)
_NOT_RUNNING = word_set(
    "logs build vet install add fmt lint format ruff mypy black gofmt eslint prettier tsc golangci-lint"
)

_COUNT = r"\d+ (?:tests? |test cases? )?[a-z]+(?: out| to fail)?"
# A task runner may put a label before each line.
_LABEL = r"(?:\[[\w:@/. -]{1,40}\] |[\w@/.-]{1,40}(?::[\w:-]{1,30}: | +\| )|(?:Output|Stdout|Stderr): )?"
_VERDICTS = (
    r"(?P<failed>--- FAIL: |FAIL(?:\t|\r?$|  ?\S+(?: +\[(?:build|setup) failed| +[\d.]+s|\.(?:test|spec)\.))"
    r"|FAILED (?:\((?:failures|errors|unexpected)|\S+(?:::|\.py))|(?:FAIL|ERROR): \w+ \(|test \S+ \.\.\. FAILED"
    r"|\S+::\S+ (?:FAILED|ERROR)|test result: FAILED|Failed! +- |FAILURES!|error: could not compile .*test"
    r'|\{"Time":.*"Action":"fail")'
    r"|(?P<passed>ok\s+\S+\s+(?:\(cached\)|[\d.]+s)(?! \[no tests)|--- PASS: |\S+::\S+ PASSED|Passed! +- "
    r"|Ran [1-9]\d* tests? in .*\s+OK\b|OK \([1-9]\d* tests?|PASS +\S+\.(?:test|spec)\.)"
    r"|(?:Tests run|Tests): (?P<junit>[1-9]\d*, (?:Failures|Assertions): .*)"
    r"|[#ℹ] (?P<tap>pass|fail) [1-9]"
    r"|(?:=+ (?:tests finished: )?|Tests?(?: Suites| Files)?:? +|test result: ok\. |(?:ok|FAILED) \| |DONE |Executed "
    rf"|Summary \[.*?\] \d+ tests? run: |\d+% tests passed, )?(?P<tally>{_COUNT}(?:(?:[,;]| \|) (?:with )?{_COUNT})*)"
    r"(?P<end>[,;]? (?:finished )?in [\d.]+ ?m?s| \(| of \d| =|\r?$)"
)
_NAMES = (
    r"--- FAIL: (\S+)|(?:FAILED|ERROR) (\S+(?:::[^\s\[]+(?:\[.*?\])?|\.py))(?: - |\r?$)|(\S+::\S+) FAILED"
    r"|(?:FAIL|ERROR): (\w+) \(|test (\S+) \.\.\. FAILED|---- (\S+) stdout ----|FAIL \[.*?\] \S+ (\S+)"
    r"|FAIL +(\S+ > .+)|● (?!Console|Test suite failed)(.+)|(?:✖ (?!failing tests)|\(fail\) |not ok \d+ - )(.+)"
    r"|rspec \S+ # (.+)|Failed (\S+) \[|(\S+ > .+) FAILED|\d+\) .+(?:\n +.+)*?\n +(.+):$"
)
_TOOK = lazy(r" [(\[][\d.]+ ?m?s[)\]]$", re.NOFLAG)
_ANSI = lazy(r"\x1b\[[\d;]*[A-Za-z]", re.NOFLAG)
_LONGEST = 200_000
# A leading newline is found much faster than `^`.
_VERDICT_LINE = lazy(rf"\n{_LABEL}\t? {{0,12}}+(?:{_VERDICTS})", re.MULTILINE)
_NAME_LINE = lazy(rf"\n{_LABEL} {{0,12}}+(?:{_NAMES})", re.MULTILINE)


def result_of_command(command: str, output: str) -> Tests | None:
    if (result := result_in(output)) is None:
        return None
    starts = [stages[0] for stages in pipelines(command) if stages[0][0] not in _SILENT]
    shows = any(words[0] in SHOWING or "logs" in words[1:3] for words in starts)
    return result if starts and (not shows or any(map(is_test_command, starts))) else None


def is_test_command(words: list[str]) -> bool:
    """By its name: a runner, or a task or script that is called a test."""
    if words[0] in SHOWING or words[0] in _SILENT or not _NOT_RUNNING.isdisjoint(words[:3]):
        return False
    return any(word in _RUNNERS or _TEST_WORD.search(word) for word in words[:6] if not word.startswith(("-", ">")))


def result_in(output: str) -> Tests | None:
    """None where the output holds no runner's verdict, or no test ran."""
    result: Tests | None = None
    for found in _VERDICT_LINE.finditer(_plain(output)):
        said = "passed" if found.lastgroup == "passed" else _verdict(found)
        if said == "failed":
            return said
        result = said or result
    return result


def failing_names(output: str) -> tuple[str, ...]:
    names = (_TOOK.sub("", found[found.lastindex or 0].strip()) for found in _NAME_LINE.finditer(_plain(output)))
    return tuple(dict.fromkeys(names))


def _verdict(found: re.Match[str]) -> Tests | None:
    if found["failed"] or found["tap"] == "fail":
        return "failed"
    if found["junit"]:
        return "failed" if re.search(r"(?:Failures|Errors): [1-9]", found["junit"]) else "passed"
    if found["tap"]:
        return "passed"
    entries = map(str.split, re.findall(_COUNT, found["tally"]))
    counts = {words[-1][:4]: int(words[0]) for words in entries if "expected" not in words}
    # A linter counts errors too, but neither failures nor, as pytest does, the time.
    is_tally = "pass" in counts or "fail" in counts or (" in " in found["end"] and counts.keys() & {"erro", "test"})
    if is_tally and any(counts.get(word) for word in ("fail", "erro", "exce")):
        return "failed"
    if is_tally and (any(counts.get(word) for word in ("pass", "test", "exam", "runs")) or "100% tests" in found[0]):
        return "passed"
    return None


def _plain(output: str) -> str:
    if len(output) > _LONGEST:
        output = f"{output[: _LONGEST // 2]}\n{output[-_LONGEST // 2 :]}"
    return "\n" + without_colours(output)


def without_colours(output: str) -> str:
    return _ANSI.sub("", output) if "\x1b" in output else output
