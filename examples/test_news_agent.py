"""How to test an agent: run `pytest examples`, and add `--snapshot-update` after a change that you meant."""

from pathlib import Path

import news_web
import pytest
from news_agent import research

import tracestore
from tracestore import Recorder, assert_no_findings
from tracestore.replay.playback import NotRecorded, Playback

WRONG_FIGURE = news_web.STORIES[2]
RECORDING = Path(__file__).with_name("recordings") / "wrong-figure.jsonl"


@pytest.fixture
def playback(monkeypatch):
    """The web as it was on the day of the recording. Today's is empty."""
    monkeypatch.setattr(news_web, "STORIES", [])
    return Playback(tracestore.load(RECORDING)[0])


def test_the_agent_still_takes_the_same_steps(tmp_path, trace_snapshot):
    with Recorder(store=tmp_path) as run:
        research(run, WRONG_FIGURE.headline, "thinking")
    assert run.session() == trace_snapshot
    assert_no_findings(run.session())


def test_the_agent_gets_a_recorded_case_right(tmp_path, playback):
    with Recorder(store=tmp_path, playback=playback) as run:
        assert WRONG_FIGURE.is_right(research(run, WRONG_FIGURE.headline, "thinking"))


def test_a_search_that_was_not_recorded_fails(tmp_path, playback):
    with pytest.raises(NotRecorded, match="nearest is step 2"), Recorder(store=tmp_path, playback=playback) as run:
        research(run, WRONG_FIGURE.headline + "か", "thinking")
