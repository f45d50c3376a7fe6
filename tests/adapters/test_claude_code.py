from itertools import count, permutations

import orjson
import pytest
from harness import ingested, run, write_lines
from told import FORMATS, told

from tracestore.adapters.claude_code import ClaudeCode
from tracestore.sdk import Content, Sample

ADAPTER = ClaudeCode()
SAMPLES = FORMATS / "claude-code"
SESSION = "5d0c7a10-0000-4000-8000-000000000001"
OTHER = "5d0c7a10-0000-4000-8000-000000000002"
serial = count(1)


def record(kind, **fields):
    n = next(serial)
    return {"type": kind, "uuid": f"u{n}", "parentUuid": f"u{n - 1}", "sessionId": SESSION, "timestamp": n} | fields


def user(content, **fields):
    return record("user", message={"role": "user", "content": content}, **fields)


def reply(block, id=None, usage=None, model="claude-sonnet-4-5", **fields):
    block = {"type": "text", "text": block} if isinstance(block, str) else block
    message = {"id": id or f"msg_{next(serial)}", "model": model, "content": [block], "usage": usage}
    return record("assistant", message=message, **fields)


def call(id, name="Read", **arguments):
    return {"type": "tool_use", "id": id, "name": name, "input": arguments}


def result(id, content="done", is_error=False, **fields):
    return user([{"type": "tool_result", "tool_use_id": id, "content": content, "is_error": is_error}], **fields)


def read(*records):
    return told(ADAPTER, list(records))


def test_a_response_over_several_lines_counts_once_at_its_greatest():
    usage = {"input_tokens": 5, "cache_read_input_tokens": 100, "cache_creation_input_tokens": 20, "output_tokens": 1}
    (session,) = read(
        reply(call("a"), "msg", usage),
        result("a"),
        reply(call("b"), "msg", usage | {"output_tokens": 40}, requestId="another"),
        reply("done", "msg", usage),
    )
    assert session.tokens == (125, 40)
    assert session.usages[0].step == "a"
    assert [step.outcome for step in session.calls] == ["ok", "pending"]


def test_only_an_advisors_iteration_is_extra():
    own = {"input_tokens": 10, "output_tokens": 2}
    advice = {"type": "advisor_message", "model": "advisor", "input_tokens": 7, "output_tokens": 3}
    (session,) = read(reply("hi", usage=own | {"iterations": [own | {"type": "message"}, advice]}))
    assert session.tokens == (17, 5)
    assert session.usages[1].model == "advisor"


def test_the_bookkeeping_of_current_versions_is_no_cause_for_a_warning():
    kinds = ("api-request", "api-request-blob", "api-request-route", "api-request-shape", "atis-latch", "cost-state")
    path = write_lines("log.jsonl", user("go"), *map(record, kinds), reply("done"), record("never-seen"))
    assert run("ingest", path).err.endswith("1 record of unknown type, kept in the evidence: never-seen (1)\n")


def test_one_hour_cache_writes_have_their_own_price_also_after_an_export():
    written = {"cache_creation_input_tokens": 100_000, "cache_creation": {"ephemeral_1h_input_tokens": 60_000}}
    usage = {"input_tokens": 0, "output_tokens": 0} | written
    path = write_lines("log.jsonl", user("go"), reply("done", usage=usage, model="claude-opus-4-6"))
    run("export", path, "--format", "native", "--out", "again.jsonl")
    costs = [run("sessions", log, "--json").json[0]["cost"] for log in (path, "again.jsonl")]
    assert costs == [pytest.approx(0.06 * 10 + 0.04 * 6.25)] * 2


def test_repeated_lines_change_nothing():
    records = [user("go"), reply(call("a")), result("a", is_error=True), reply("no")]
    assert read(*records, *records[:2])[0].steps == read(*records)[0].steps


def test_a_reused_call_id_is_a_new_call():
    (session,) = read(reply(call("0", path="a")), result("0", "A"), reply(call("0", path="b")), result("0", "B"))
    assert [(step.input["path"], step.output) for step in session.calls] == [("a", "A"), ("b", "B")]


def test_a_file_with_two_session_ids_is_one_session_under_the_later():
    (session,) = read(user("go", sessionId=OTHER), reply("yes"), record("progress", sessionId=OTHER))
    assert (session.draft.id, session.kinds) == (SESSION, ["prompt", "text"])


@pytest.mark.parametrize(
    ("text", "kinds"),
    [
        ("<b>bold</b> is broken", ["prompt"]),
        ("<ide_opened_file>a.py</ide_opened_file>\n直して", ["context", "prompt"]),
        ("<system-reminder>mind the gap</system-reminder>", ["context"]),
        ("<bash-stdout>ok</bash-stdout>", ["context"]),
        ("[Request interrupted by user]", ["context"]),
    ],
)
def test_what_counts_as_a_prompt(text, kinds):
    assert read(user(text))[0].kinds == kinds


def test_a_slash_command_is_a_prompt_only_when_the_model_answers_it():
    (session,) = read(
        user("<command-name>/model</command-name>"),
        user("<local-command-stdout>set</local-command-stdout>"),
        user("<command-name>/news</command-name><command-args>ferry</command-args>"),
        user("Research the topic.", isMeta=True),
        reply("Done."),
    )
    assert session.kinds == ["context", "context", "prompt", "context", "text"]
    assert session.steps[2].input == "/news ferry"


def test_a_queued_prompt_with_an_image():
    prompt = [{"type": "text", "text": "this"}, {"type": "image", "source": {"data": "AAAA"}}]
    (session,) = read(record("attachment", attachment={"type": "queued_command", "prompt": prompt}))
    assert [(step.kind, step.input) for step in session.steps] == [("prompt", "this\n[image]")]


def test_notices_of_the_program_are_not_the_models_words():
    (session,) = read(
        user("go"),
        record("system", subtype="api_error", error={"status": 529, "error": {"message": "Overloaded"}}),
        reply("API Error", model="<synthetic>", usage={"input_tokens": 0}, isApiErrorMessage=True),
        reply("Nothing to do.", model="<synthetic>"),
    )
    assert (session.kinds, session.usages) == (["prompt", "error", "error", "context"], [])
    assert "529 Overloaded" in session.steps[1].output


def test_a_rewound_turn_is_kept_and_marked():
    (session,) = read(reply("hi"), user("one", parentUuid="p"), reply("1"), user("two", parentUuid="p"), reply("2"))
    assert [step.dropped for step in session.steps] == [False, True, True, False, False]


def test_only_a_summary_of_this_session_is_its_title():
    last = reply("yes")
    summaries = [
        {"type": "summary", "summary": s, "leafUuid": leaf} for s, leaf in (("ours", last["uuid"]), ("no", "x"))
    ]
    assert read(*summaries, last)[0].draft.title == "ours"


def test_a_call_and_the_subagents_file_agree_on_its_id():
    (main,) = told(ADAPTER, next(SAMPLES.glob("ferry/*.jsonl")))
    (child,) = told(ADAPTER, next(SAMPLES.glob("ferry/*/subagents/*.jsonl")))
    assert (main.calls[2].child, child.draft.parent) == (child.draft.id, main.draft.id)
    assert main.kinds == ["prompt", "reasoning", "WebSearch", "WebFetch", "Agent", "compaction", "text"]
    assert main.calls[1].details["code"] == 200
    assert main.steps[5].output == "The notice says 1 June."


def test_interleaved_inline_subagents_are_told_apart():
    a, b = (user(text, isSidechain=True, parentUuid=None) for text in "ab")
    main, second, first = read(
        reply(call("1", "Task", prompt="a")),
        reply(call("2", "Task", prompt="b")),
        b,
        a,
        reply("B", isSidechain=True, parentUuid=b["uuid"]),
        reply("A", isSidechain=True, parentUuid=a["uuid"]),
    )
    assert [step.child for step in main.calls] == [first.draft.id, second.draft.id]
    assert (first.steps[1].output, second.steps[1].output) == ("A", "B")


def test_progress_copies_yield_to_the_subagents_own_file():
    line = reply(call("inner"), usage={"input_tokens": 9})
    progress = record(
        "progress", parentToolUseID="t", data={"type": "agent_progress", "agentId": "a1", "message": line}
    )
    main, copy = read(reply(call("t", "Task")), progress)
    (own,) = read(line | {"isSidechain": True, "agentId": "a1"})
    assert (main.kinds, main.usages, copy.kinds) == (["Task"], [], ["Read"])
    assert main.calls[0].child == copy.draft.id == own.draft.id
    assert copy.draft.generation < own.draft.generation


@pytest.mark.parametrize("model", ["claude-sonnet-4-5", "claude-sonnet-4-5[1m]", "an-alias"])
def test_a_streams_sessions_add_up_to_its_result(model):
    records = [orjson.loads(line) for line in (SAMPLES / "stream.jsonl").read_bytes().splitlines()]
    records[-1]["modelUsage"] = {model: records[-1]["modelUsage"]["claude-sonnet-4-5"]}
    main, child = read(*records, records[-1] | {"uuid": "the same running total"})
    assert (main.tokens, child.tokens) == ((3330, 140), (1110, 20))
    assert sum(usage.cost for usage in main.usages + child.usages) == pytest.approx(0.02)
    assert main.calls[0].child == child.draft.id
    assert "prompts" in main.draft.blind


def test_a_result_alone_gives_the_answer_and_totals():
    usage = {"input_tokens": 3, "output_tokens": 1}
    (session,) = read({"type": "result", "session_id": SESSION, "result": "42", "total_cost_usd": 0.5, "usage": usage})
    assert (session.kinds, session.tokens, session.usages[0].cost) == (["answer"], (3, 1), 0.5)


def test_a_long_preamble_does_not_hide_a_conversation():
    summaries = b'{"type":"summary","summary":"s","leafUuid":"x"}\n' * 300
    whole = Sample("a.jsonl", Content(summaries + orjson.dumps(user("go"))))
    assert ADAPTER.sniff(whole) and not ADAPTER.ignores(whole)
    assert "no conversation" in ADAPTER.ignores(Sample("a.jsonl", Content(summaries)))


@pytest.mark.parametrize("path", ["p/agent-a1.meta.json", "p/sessions-index.json", f"p/{SESSION}/tool-results/a.json"])
def test_side_files_are_ignored(path):
    assert ADAPTER.ignores(Sample(path, Content(b"{}")))


def test_a_nested_subagent_belongs_to_its_caller_in_any_order():
    def delegating(child, **fields):
        started = reply(call(f"to-{child}", "Agent", prompt="look"), **fields)
        return [user("go", **fields), started, result(f"to-{child}", f"agentId: {child}", **fields)]

    files = [
        write_lines("main.jsonl", *delegating("a1"), *delegating("a3")),
        write_lines("agent-a1.jsonl", *delegating("a2", isSidechain=True, agentId="a1")),
        write_lines("agent-a2.jsonl", user("look", isSidechain=True, agentId="a2")),
    ]
    replayed = write_lines("agent-acompact-1.jsonl", *delegating("a1", isSidechain=True, agentId="acompact-1"))
    for order in permutations(files):
        parents = {session.name: session.parent for session in ingested(*order, replayed)}
        assert parents == {
            SESSION: None,
            "agent-a1": SESSION,
            "agent-a2": f"agent-a1.{SESSION}",
            "agent-acompact-1": SESSION,
        }
