import random
from collections import Counter
from dataclasses import replace

import pytest
from harness import DEMO, ingested
from scripted import WITH_SUBAGENT, fetch, say, search, session_of

from tracestore.analysis.trace import Trace
from tracestore.errors import TracestoreError
from tracestore.replay.state import Change, Replay


def replay_of(session):
    return Replay(Trace(session))


def random_step(chance):
    url, item = (
        f"https://news.example/{chance.randrange(6)}",
        {"item": chance.choice("ab")} if chance.random() < 0.4 else {},
    )
    words = chance.sample("pqrst", chance.randrange(3))
    return chance.choice(
        [
            say("prompt", "Next."),
            say("answer", "Done."),
            say("reset", "") if chance.random() < 0.3 else say("message", "Working."),
            say("plan", "Find out", steps=words, **item),
            say("think", "Hm.", confidence=chance.random(), confirmed_facts=words, uncertainties=words[1:], **item),
            {"kind": "verify", "status": chance.choice(["PASS", "REJECT"]), **item},
            search("news", (url, "A hit.")),
            fetch(url, "A page."),
            fetch(url, "Gone.", 404),
            fetch(url, "A page.", final_url=f"https://news.example/{chance.randrange(6)}"),
        ]
    )


@pytest.mark.parametrize("seed", range(4))
def test_seeking_in_any_order_gives_the_state_that_stepping_gives(seed):
    chance = random.Random(seed)
    session = session_of(*(random_step(chance) for _ in range(80)))
    stepped = {}
    for step in session.steps:
        # Only which item a step serves may depend on later steps.
        so_far = Trace(replace(session, steps=session.steps[: step.n]))
        so_far.item = Trace(session).item
        held = so_far.beliefs.at(step.n)
        pages = [(page.url, page.state) for page in so_far.pages(step)]
        stepped[step.n] = held.after._replace(plan=held.after.plan or held.last_plan), pages
    replay = replay_of(session)
    for n in chance.sample(sorted(stepped), len(stepped)):
        state = replay.at(n)
        assert (state.belief, [(source.url, source.state) for source in state.sources()]) == stepped[n]
        assert +Counter(state.trail.counts(n)) == Counter(name for _, name in stepped[n][1])


def test_a_step_says_what_it_changed():
    replay = replay_of(ingested(DEMO / "sound-run.jsonl")[0])
    assert replay.at(8).changes == (
        Change("sources", "listed", "read", "https://tidewater-space.example/press/petrel-2"),
    )
    state = replay.at(9)
    assert Change("confidence", 0.62, 0.91) in state.changes
    assert state.confidences == (0.62, 0.91)
    assert [mark for mark, _ in state.entries("facts")] == [" ", "+"]
    assert [mark for mark, _ in state.entries("conflicts")] == ["-"]
    assert replay.at(11).changes == ()


def test_the_figures_add_up_to_the_sessions():
    session = ingested(DEMO / "sound-run.jsonl")[0]
    replay = replay_of(session)
    assert (replay.at(1).input_tokens, replay.cost(1), replay.at(1).seconds) == (None, None, 0)
    assert 0 < replay.at(5).input_tokens < replay.at(11).input_tokens == session.input_tokens
    assert replay.cost(11) == pytest.approx(session.cost)


def test_a_total_is_known_only_at_the_end():
    total = {"kind": "usage", "total": True, "usage": {"input_tokens": 500}}
    replay = replay_of(session_of(say("prompt", "Hi"), say("answer", "Hello"), total))
    assert [replay.at(n).input_tokens for n in (1, 2)] == [None, 500]
    assert replay.at(2).seconds is None


def test_cost_is_unknown_from_the_first_response_with_no_price():
    priced, unpriced = {"input_tokens": 5, "output_tokens": 1, "cost": 0.5}, {"input_tokens": 5, "output_tokens": 1}
    replay = replay_of(session_of(*(say("message", "a", usage=usage) for usage in (priced, unpriced, priced))))
    assert [replay.cost(n) for n in (1, 2, 3)] == [0.5, None, None]


def test_what_a_subagent_read_is_known_from_the_step_that_started_it():
    replay = replay_of(session_of(*WITH_SUBAGENT))
    assert [[source.state for source in replay.at(n).sources()] for n in (1, 2)] == [[], ["read"]]
    assert replay.started_at(replay.session.subagents[0].id) == 2


@pytest.mark.parametrize("n", [0, -1, 2])
def test_a_step_outside_the_session_is_an_error(n):
    with pytest.raises(TracestoreError, match="there is no step"):
        replay_of(session_of(say("prompt", "Hi"))).at(n)
