"""Tests that need no key and no network. `pytest --trace-record` makes their recordings from the real model."""

import pytest
from model_agent import SITE_DOWN, research
from news_web import STORIES

from tracestore import assert_calls, assert_no_findings


def test_the_agent_still_checks_a_story(trace_rerun, trace_snapshot):
    research(STORIES[0].headline)
    run = trace_rerun.session()
    assert run == trace_snapshot
    assert_no_findings(run)


@pytest.mark.trace_rerun("recordings/site-down.jsonl")
def test_the_agent_looks_for_the_announcement(trace_rerun):
    research(SITE_DOWN)
    assert_calls(trace_rerun.session(), [("web_fetch", {"url": "city."}), "verify"], never=["publish"])
