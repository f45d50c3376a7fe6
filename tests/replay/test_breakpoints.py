import pytest
from harness import DEMO, store_of

from tracestore.errors import TracestoreError
from tracestore.replay.breakpoints import next_stop, stops


@pytest.fixture(scope="module")
def hits():
    with store_of(DEMO) as store:
        yield lambda expression: stops(store, store.read.resolve("false-pass"), expression)


@pytest.mark.parametrize(
    ("expression", "steps"),
    [
        ("fetch", [4, 5]),
        ("kind:think", [6]),
        ("deep_think", [6]),
        ("thinking__deep_think", [6]),
        ("tool:never_called", []),
        ("pass-without-primary-source", [7]),
        ("finding:stuck-loop", []),
        ("page_read", [4, 5]),
        ("kind = 'verify' and not primary_source_found", [7]),
        ("output like '%コメントしていない%' -- a comment", [4]),
        ("kind = 'plan') or (kind = 'think'", [2, 6]),
    ],
)
def test_where_a_breakpoint_holds(hits, expression, steps):
    assert hits(expression) == steps


def test_finding_stops_at_the_findings_of_any_rule(hits):
    assert 7 in hits("finding")
    assert 1 not in hits("finding")


@pytest.mark.parametrize(
    ("expression", "said"),
    [
        ("verfy", "did you mean `verify`"),
        ("kind:verfy", "there is no kind"),
        ("finding:nonsense", "there is no rule"),
        ("confidnce < 0.5", "did you mean `confidence`"),
        ("kind =", "not complete"),
        ("1); delete from notes; --", "wrong SQL"),
        (" ", "empty"),
    ],
)
def test_a_wrong_breakpoint_is_explained(hits, expression, said):
    with pytest.raises(TracestoreError) as raised:
        hits(expression)
    assert said in f"{raised.value.message} {raised.value.help}"


def test_the_step_being_left_does_not_stop_a_run():
    assert [next_stop([3, 5, 9], n) for n in (1, 5, 9)] == [3, 9, None]
    assert [next_stop([3, 5, 9], n, backwards=True) for n in (3, 5, 12)] == [None, 3, 9]
