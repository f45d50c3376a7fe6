from datetime import UTC, datetime

import pytest
from genai_prices import Usage, calc_price
from harness import run, write_lines

from tracestore.prices import estimate


@pytest.mark.parametrize("model", ["claude-sonnet-4-5", "gpt-4o", "gemini-2.5-pro", "deepseek-chat", "o3"])
@pytest.mark.parametrize("input_tokens", [9_000, 200_000, 300_000])
@pytest.mark.parametrize("hour", [3, 20])
def test_an_estimate_is_what_the_price_library_gives(model, input_tokens, hour):
    usage = Usage(input_tokens=input_tokens, output_tokens=700, cache_read_tokens=5000, cache_write_tokens=2000)
    theirs = calc_price(usage, model, genai_request_timestamp=datetime(2025, 7, 1, hour, 30, tzinfo=UTC)).total_price
    assert estimate(model, f"2025-07-01T{hour:02}", False, input_tokens, 700, 5000, 2000) == pytest.approx(
        float(theirs)
    )


def test_cost_is_as_logged_or_marked_as_an_estimate_or_unknown():
    def spend(session, **usage):
        return {
            "session": session,
            "kind": "answer",
            "text": "x",
            "usage": {"input_tokens": 1000, "output_tokens": 0, **usage},
        }

    records = [
        spend("logged", model="gpt-4o", cost=0.5),
        spend("estimated", model="gpt-4o"),
        spend("partly unknown", model="gpt-4o"),
        spend("partly unknown", model="home-made"),
        {"session": "no usage", "kind": "answer", "text": "x"},
    ]
    run("ingest", write_lines("runs.jsonl", *records))
    expected = {
        "logged": (0.5, False),
        "estimated": (0.0025, True),
        "partly unknown": (None, False),
        "no usage": (None, False),
    }
    assert {row["name"]: (row["cost"], row["cost_estimated"]) for row in run("sessions", "--json").json} == expected
    shown = {name: run("show", name, "--json").json for name in expected}
    assert {name: (row["cost"], row["cost_estimated"]) for name, row in shown.items()} == expected


@pytest.mark.parametrize(
    ("model", "per_million"),
    [
        ("us.anthropic.claude-sonnet-4-5-20250929-v1:0", 3.3),
        ("bedrock/converse/us.anthropic.claude-sonnet-4-5-20250929-v1:0", 3.3),
        ("global.anthropic.claude-opus-4-6-v1", 5),
        ("litellm_proxy/anthropic/claude-sonnet-4-5-20250929", 3),
        ("openrouter/anthropic/claude-sonnet-4.5", 3),
        ("my-gateway/gpt-4.1", 2),
        ("ollama/deepseek-r1:8b", None),
        ("ollama_chat/deepseek-r1", None),
        ("deepseek-r1:1.5b-qwen-distill", None),
        ("lmstudio/mistral-7b", None),
        ("deepseek/deepseek-r1:free", None),
    ],
)
def test_a_model_is_priced_by_who_serves_it(model, per_million):
    assert estimate(model, "2026-06-01T00", True, 10**6, 0, 0, 0) == pytest.approx(per_million)
