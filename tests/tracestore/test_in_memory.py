"""Runs and tools as frameworks hand them over. These stand-ins have the attributes of the real ones."""

import json
import traceback
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Annotated, Any

import pytest
from harness import FIXTURES
from pydantic import BaseModel

import tracestore
from tracestore.replay.playback import Playback

FALSE_PASS = {"status": "PASS", "primary_source_found": False}
ITEMS = [
    {"role": "user", "content": "始発は?"},
    {"type": "function_call", "call_id": "c", "name": "verify", "arguments": json.dumps(FALSE_PASS)},
]


class AIMessage(BaseModel):
    type: str = "ai"
    content: str = ""
    artifact: Any = object()
    tool_calls: list = [{"id": "c", "name": "verify", "args": FALSE_PASS}]


def saved(name):
    return (FIXTURES / "formats" / name).read_bytes()


RUNS = {
    "messages": ITEMS,
    "a generator": (item for item in ITEMS),
    "a state": {"messages": [AIMessage()], "client": object()},
    "a snapshot": SimpleNamespace(values={"messages": [AIMessage()]}),
    "pydantic-ai": SimpleNamespace(all_messages_json=lambda: saved("pydantic-ai/two-turns.json")),
    "openai-agents": [SimpleNamespace(to_input_list=lambda: ITEMS)],
    "smolagents": SimpleNamespace(
        memory=SimpleNamespace(get_succinct_steps=lambda: json.loads(saved("smolagents/code.json")))
    ),
}


@pytest.mark.filterwarnings("ignore:cannot check")
@pytest.mark.parametrize("name", RUNS)
def test_a_run_in_memory_is_checked(name):
    with pytest.raises(AssertionError, match=r"run:\d+: step \d+: error\[pass-without-primary-source\]"):
        tracestore.assert_no_findings(RUNS[name])


def test_what_is_no_run_is_refused():
    with pytest.raises(TypeError, match="not '<object object>'"):
        tracestore.load([*ITEMS, object()])
    with pytest.raises(tracestore.TracestoreError, match="not a log") as refusal:
        tracestore.check({"output": "6:40"})
    assert "docs/frameworks.md" in refusal.value.help
    assert "docs/frameworks.md" in "".join(traceback.format_exception_only(refusal.value))


@dataclass
class RunContext:
    key: str


class InjectedState:
    pass


def test_a_context_and_named_arguments_are_neither_recorded_nor_compared():
    def log_in(ctx, user, password, state: Annotated[dict, InjectedState], later: "RunContextWrapper[Any]"):  # noqa: F821
        return f"welcome, {user}"

    with tracestore.Recorder() as run:
        tool = run.tool(log_in, leave_out=["password"])
        tool(RunContext("secret"), "aki", "secret", {"a": "secret"}, "secret")
        with pytest.raises(TypeError):
            tool(RunContext("secret"), "aki", "secret")
    assert [step.input for step in run.session().steps] == [{"user": "aki"}, {"args": ["aki"]}]
    with tracestore.Recorder(playback=Playback(run.id)) as again:
        assert again.tool(log_in, leave_out="password")(RunContext("new"), "aki", "new", {}, None) == "welcome, aki"
        with pytest.raises(tracestore.TracestoreError, match="no argument `pasword`"):
            again.tool(log_in, leave_out=["pasword"])


class StructuredTool(BaseModel):
    name: str = "lookup"
    args_schema: Any = None
    func: Any = None


def test_a_tool_object_is_copied_with_its_function_wrapped_or_is_refused():
    with tracestore.Recorder() as run:
        assert run.tool(StructuredTool(func=lambda word: word * 2)).func(word="波") == "波波"
        for tool in (StructuredTool(), SimpleNamespace(on_invoke_tool=print)):
            with pytest.raises(tracestore.TracestoreError, match="is not a function"):
                run.tool(tool)
    assert [(step.tool, step.input) for step in run.session().steps] == [("lookup", {"word": "波"})]


def test_playback_takes_the_path_of_a_log_with_one_session():
    def web_fetch(url, timeout=5):
        raise AssertionError

    path = FIXTURES / "formats/pydantic-ai/two-turns.json"
    for given in (path, str(path)):
        assert Playback(given).tool(web_fetch)("https://harbour.example/ferries", timeout=5) == "始発は6時40分です。"
    Path("two.json").write_text(json.dumps([ITEMS, [{"role": "user", "content": "Other"}]]))
    with pytest.raises(tracestore.TracestoreError, match="holds 2 sessions"):
        Playback("two.json")
