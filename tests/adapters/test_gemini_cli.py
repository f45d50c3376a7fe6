import pytest
from told import FORMATS, told

from tracestore.adapters.gemini_cli import GeminiCli
from tracestore.sdk import Content, Sample

ADAPTER = GeminiCli()
SAMPLES = FORMATS / "gemini-cli"
HEADER = {"sessionId": "6e3f0000-0000-4000-8000-000000000001", "projectHash": "0", "startTime": "2026-05-14T09:00:00Z"}
TOKENS = {"input": 100, "tool": 1, "output": 10, "thoughts": 5}


def user(id, content):
    return {"id": id, "type": "user", "content": content}


def reply(id, content="", **fields):
    return {"id": id, "type": "gemini", "content": content, "tokens": TOKENS} | fields


def response(id, output):
    return {"functionResponse": {"id": id, "response": {"output": output}}}


def call(id, *result):
    return {"id": id, "name": "read_file", "status": "success" if result else "scheduled", "result": list(result)}


def read(*records):
    (session,) = told(ADAPTER, [HEADER, *records])
    return session


def test_a_response_written_three_times_counts_once():
    (session,) = told(ADAPTER, next(SAMPLES.glob("ferry/*.jsonl")))
    assert session.kinds == ["context", "prompt", "reasoning", "google_web_search", "invoke_agent", "text"]
    assert (session.tokens, session.draft.title) == ((3000, 150), "フェリーの再開日")


def test_a_subagent_finds_its_parent_and_answers_by_a_call():
    (parent,), (child,) = (told(ADAPTER, next(SAMPLES.glob(name))) for name in ("ferry/*.jsonl", "ferry/*/*.jsonl"))
    assert (child.draft.parent, parent.calls[1].child) == (parent.draft.id, child.draft.id)
    shell, answer = child.calls
    assert (shell.outcome, shell.details) == ("ok", {"exit_code": 1})
    assert (answer.kind, answer.output) == ("answer", "There is no timetable.")


@pytest.mark.parametrize("as_checkpoint", [True, False])
def test_compression_loses_nothing_and_repeats_nothing(as_checkpoint):
    kept = [
        user("summary", "<state_snapshot>so far</state_snapshot>"),
        reply("canned", "Got it. Thanks for the additional context!", tokens=None),
        user("u again", "go"),
        reply("g again", [{"text": "Reading."}, {"functionCall": {"id": "a", "name": "read_file"}}], tokens=None),
        user("result again", [response("a", "cut")]),
    ]
    rewrite = [{"$set": {"messages": kept}}] if as_checkpoint else [*kept, {"$patch": {"removeIds": ["u", "g"]}}]
    before = user("u", "go"), reply("g", "Reading.", toolCalls=[call("a", response("a", "whole"))])
    session = read(*before, *rewrite, user("next", "go"))
    assert session.kinds == ["prompt", "text", "read_file", "compaction", "prompt"]
    assert (session.tokens, session.calls[0].output) == ((101, 15), "whole")
    assert not any(step.dropped for step in session.steps)


def test_each_call_takes_its_own_part_of_a_pooled_result():
    pooled = response("a", "A"), response("b", "B"), {"inlineData": {"mimeType": "image/png", "data": "AAAA"}}
    session = read(reply("g", toolCalls=[call("a", *pooled), call("b", *pooled)]))
    assert [step.output for step in session.calls] == ["A", "B\n[image]"]


def test_a_result_logged_only_as_a_user_message_completes_its_call():
    (step,) = read(reply("g", toolCalls=[call("a")]), user("r", [response("a", "A")])).steps
    assert (step.outcome, step.output) == ("ok", "A")


@pytest.mark.parametrize(
    ("change", "dropped"),
    [
        ({"$rewindTo": "2"}, [False, True, True]),
        ({"$rewindTo": "unknown"}, [True, True, True]),
        ({"$patch": {"removeIds": ["2"]}}, [False, True, False]),
        ({"$set": {"messages": [user("1", "one")]}}, [False, True, True]),
    ],
)
def test_what_is_taken_back_is_kept_and_marked(change, dropped):
    session = read(user("1", "one"), user("2", "two"), reply("3", "three"), change)
    assert ([step.dropped for step in session.steps], session.tokens) == (dropped, (101, 15))


def test_a_resume_that_clears_and_restores_the_history_drops_nothing():
    restored = [user("1", "one"), user("1_response", [response("a", "A")])]
    session = read(user("1", "one"), {"$set": {"messages": []}}, {"$set": {"messages": restored}})
    assert [step.dropped for step in session.steps] == [False]


def test_the_change_log_outranks_the_document_and_both_outrank_a_stub():
    (document,) = told(ADAPTER, [HEADER | {"messages": [user("1", "one")]}])
    stub, log = read(user("0", "<session_context>")), read(user("1", "one"))
    assert stub.draft.rank < document.draft.rank < log.draft.rank


def test_a_documents_steps_point_at_their_own_lines_and_times():
    path = SAMPLES / "document.json"
    (session,) = told(ADAPTER, path)
    assert '"id": "verify-6"' in path.read_text().splitlines()[session.lines[3] - 1]
    fetch, verify = session.calls
    assert fetch.time < fetch.ended == verify.time < verify.ended


def test_a_half_written_document_is_still_recognised():
    assert ADAPTER.sniff(Sample("a.json", Content((SAMPLES / "document.json").read_bytes()[:400])))


def test_a_stream_joins_its_pieces_and_counts_thoughts():
    (session,) = told(ADAPTER, SAMPLES / "stream.jsonl")
    assert (session.steps[-1].output, session.tokens) == ("6月1日に再開します。", (2000, 100))
    assert "search_results" in session.draft.blind
