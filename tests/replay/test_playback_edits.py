import pytest
from harness import run

from tracestore import Recorder, TracestoreError
from tracestore.replay.mcp_playback import StandIn
from tracestore.replay.playback import Playback, Tape


def web_fetch(url):
    raise ConnectionError("HTTP 503")


def web_search(query):
    return [{"url": "https://a.example/"}]


@pytest.fixture
def session():
    with Recorder() as recorder:
        recorder.prompt("開業日は？")
        recorder.tool(web_search)("開業")
        with pytest.raises(ConnectionError):
            recorder.tool(web_fetch)("https://a.example/")
    return recorder.session()


def test_an_edit_takes_the_place_of_a_result_or_an_exception(session):
    playback = Playback(session, edits={2: '[{"url": "https://b.example/"}]', 3: "5月3日"})
    assert playback.tool(web_search)("開業") == [{"url": "https://b.example/"}]
    assert playback.tool(web_fetch)("https://a.example/") == "5月3日"


@pytest.mark.parametrize(("step", "until"), [(1, None), (9, None), (3, 2)])
def test_an_edit_that_would_never_be_played_is_refused(session, step, until):
    with pytest.raises(TracestoreError, match=f"step {step} is not a call that is played back"):
        Playback(session, until=until, edits={step: "text"})


def test_an_edited_mcp_result_has_the_structure_that_its_tool_declares(session):
    schema = {"type": "object", "properties": {"result": {"type": "string"}}}
    listing = {"method": "tools/list"}, {"result": {"tools": [{"name": "web_fetch", "outputSchema": schema}]}}
    call = {
        "id": 1,
        "method": "tools/call",
        "params": {"name": "web_fetch", "arguments": {"url": "https://a.example/"}},
    }
    assert StandIn(Tape(session, edits={3: "5"}), [listing], print).answer(call)["result"] == {
        "content": [{"type": "text", "text": "5"}],
        "isError": False,
        "structuredContent": {"result": "5"},
    }


def test_the_proxy_takes_an_edit_only_with_a_playback(tmp_path):
    (tmp_path / "page.txt").write_text("5月3日")
    refused = run("proxy", "--edit", "3=page.txt", "--", "server")
    assert refused.status == 2 and "--edit needs --playback" in refused.err
