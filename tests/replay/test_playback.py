import asyncio
from dataclasses import dataclass
from datetime import date
from urllib.error import HTTPError

import pydantic
import pytest
from harness import run as tracestore_command
from harness import write_lines

from tracestore import Recorder, TracestoreError, load
from tracestore.replay.playback import NotRecorded, Playback


@dataclass
class Page:
    url: str
    day: date


class Hit(pydantic.BaseModel):
    url: str


class Refused(Exception):
    def __init__(self, host, code):
        super().__init__(f"{host} said {code}")
        self.code = code


def tool_giving(outcome, annotation=None):
    """A tool that works once."""
    outcomes = [outcome]

    def tool():
        if isinstance(given := outcomes.pop(), Exception):
            raise given
        return given

    tool.__annotations__ = {"return": annotation} if annotation else {}
    return tool


def played_back(tool):
    with Recorder() as run:
        try:
            run.tool(tool)()
        except Exception as error:
            print(error)
    return Playback(run.id).tool(tool)()


@pytest.mark.parametrize(
    ("value", "annotation"),
    [
        *((value, None) for value in ("123", 123, "", None, False, 1.5, [], {"題": ["a"]}, ("a", 1), {"a"})),
        ('{"a": 1}', str | dict),
        ("not as annotated", int),
        (b"123", bytes),
        ({"count": 3}, dict[str, str]),
        ({1: ("a", 2)}, dict[int, tuple[str, int]]),
        ([Page("https://a.example/", date(2026, 4, 2))], list[Page]),
        (Hit(url="https://a.example/"), Hit | None),
    ],
)
def test_a_result_comes_back_with_its_type(value, annotation):
    played = played_back(tool_giving(value, annotation))
    assert (played, type(played)) == (value, type(value))


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (object(), "only be recorded as a description"),
        (Hit(url="a"), "cannot be rebuilt"),
        ([Hit(url="a")], "cannot be rebuilt"),
    ],
)
def test_a_result_that_cannot_be_rebuilt_is_never_faked(value, message):
    with pytest.raises(NotRecorded, match=message):
        played_back(tool_giving(value))


@pytest.mark.parametrize(
    "error",
    [
        KeyError("x"),
        FileNotFoundError(2, "No such file", "a.txt"),
        Refused("a.example", 429),
        HTTPError("https://a.example/", 404, "Not Found", None, None),
    ],
)
def test_an_exception_is_raised_again(error):
    with pytest.raises(type(error)) as raised:
        played_back(tool_giving(error))
    assert (str(raised.value), getattr(raised.value, "code", None)) == (str(error), getattr(error, "code", None))


def agent(run, queries, source):
    @run.tool
    async def web_search(query, count=3):
        return f"{source} {query} {next(counter)}"

    counter = iter(range(99))
    run.prompt("go")
    found = [asyncio.run(web_search(query)) for query in queries]
    run.think("enough")
    return found


@pytest.fixture
def recording():
    with Recorder("first") as run:
        agent(run, ["tram", "bus", "tram"], "then")


def test_a_played_back_run_diffs_as_the_same(recording):
    with Recorder("second", playback=Playback("first")) as run:
        assert agent(run, ["tram", "bus", "tram"], "now") == ["then tram 0", "then bus 1", "then tram 2"]
    assert tracestore_command("diff", "first", "second", "--json").json["same"] is True


def test_calls_may_come_in_another_order(recording):
    with Recorder(playback=Playback("first")) as run:
        assert agent(run, ["bus", "tram"], "now") == ["then bus 1", "then tram 0"]


@pytest.mark.parametrize(
    ("queries", "until", "message"),
    [
        (["buses"], None, r'nearest is step 3, web_search\({"query":"bus"}\), which differs in query'),
        (["bus", "bus"], None, "more often than in the recording"),
        (["tram", "ferry"], 3, "was not recorded"),
    ],
)
def test_a_call_that_was_not_recorded_fails(recording, queries, until, message):
    with pytest.raises(NotRecorded, match=message), Recorder(playback=Playback("first", until=until)) as run:
        agent(run, queries, "now")


def test_a_miss_that_the_agent_swallows_still_fails_the_run(recording):
    run = Recorder(playback=Playback("first"))
    with pytest.raises(NotRecorded):
        agent(run, ["ferry"], "now")
    with pytest.raises(NotRecorded, match="ferry"):
        run.close()


@pytest.mark.parametrize(
    ("until", "sources"), [(0, "now now now now"), (3, "then then now now"), (5, "then then then now")]
)
def test_until_goes_live_after_that_step(recording, until, sources):
    with Recorder(playback=Playback("first", until=until)) as run:
        found = agent(run, ["tram", "bus", "tram", "ferry"], "now")
    assert " ".join(text.split()[0] for text in found) == sources


def test_until_must_be_a_step(recording):
    with pytest.raises(TracestoreError, match="no step 6"):
        Playback("first", until=6)


def test_any_log_can_be_played_back():
    calls = [
        {"session": "s", "tool": "notes__count", "input": {"n": 3.0}, "output": '{"total": 3}'},
        {"session": "s", "tool": "notes__count", "input": {"n": 4}, "outcome": "pending"},
    ]

    @Playback(load(write_lines("log.jsonl", *calls))[0]).tool
    def count(n: int) -> dict[str, int]: ...

    assert count(3) == {"total": 3}
    with pytest.raises(NotRecorded, match="step 2 is pending"):
        count(4)
