import pytest

from tracestore.sdk import parse_json, timestamp


@pytest.mark.parametrize(
    "spelling",
    [
        *("2026-04-16T13:00:00Z", "2026-04-16 22:00:00+09:00", "2026/4/16 13:00", "2026/04/16 22:00:00 JST"),
        *("2026年4月16日(木) 13時00分", "2026/4/16 午後1:00", "２０２６／４／１６ １３：００", "20260416130000"),
        *("16/04/2026 13:00", "4/16/2026 1:00:00 PM", "16.04.2026 13:00", "Apr 16, 2026 13:00"),
        "Thu, 16 Apr 2026 13:00:00 GMT",
        *(1776344400, "1776344400", 1776344400.0, 1776344400000, 1776344400000000, "1776344400000000000"),
    ],
)
def test_spellings_of_one_moment(spelling):
    assert timestamp(spelling) == "2026-04-16T13:00:00.000Z"


@pytest.mark.parametrize(
    "unclear", ["01/02/2026", "2026-13-01", "2026/4/16 13:00 CST", "13:00", "", True, -5, 1e30, [1]]
)
def test_an_unclear_time_is_unknown(unclear):
    assert timestamp(unclear) is None


def test_parse_json_never_raises():
    assert parse_json("[Infinity, 1]") == [None, 1]
    assert parse_json("{", "broken") == parse_json("[" * 100_000, "broken") == "broken"
