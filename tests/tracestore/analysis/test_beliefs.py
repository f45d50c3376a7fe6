from rule_cases import RESET, answer, call, delegate, fail, prompt, read, search, session, think, verify

from tracestore.analysis.beliefs import Ledger
from tracestore.analysis.effects import published_text
from tracestore.analysis.items import assign_items

A, B = "https://city.example/notice", "https://paper.example/story"


def states(run):
    ledger, copies = Ledger(run), []
    for step in run.steps:
        ledger.apply(step)
        copies.append(ledger.copy())
    return copies


def test_sources_change_state_and_copies_stay_as_they_were():
    child = session(read(A + "#top"), id="c")
    run = session(search(A, B), fail(A), delegate("c"), RESET, subagents=[child])
    seen = [[source.state for source in state.sources] for state in states(run)]
    assert seen == [["listed", "listed"], ["failed", "listed"], ["read", "listed"], []]


def test_beliefs_are_kept_by_item():
    last = states(
        session(
            think(0.6, item="a", confirmed_facts=["x"], uncertainties=["when"]),
            think(0.3, item="b"),
            think(item="a", confirmed_facts=["y"], uncertainties=[]),
            verify("PASS", item="a"),
            answer("Done."),
        )
    )[-1]
    assert (last.belief.facts, last.belief.uncertainties, last.belief.confidence) == (("x", "y"), (), 0.6)
    assert (last.belief.verdict, last.beliefs["b"].verdict) == ("PASS", None)


def test_unnamed_steps_go_to_the_item_that_they_serve():
    run = session(
        *(prompt(), search(A), verify("PASS", item="a"), call("publish")),
        *(search(B), think(item="b"), read(B), verify("REJECT"), answer("One of two.")),
        *(prompt(), answer("Hello.")),
    )
    assert assign_items(run.steps) == ["turn 1", *"aaabbbb", "turn 1", "turn 2", "turn 2"]


def test_published_text():
    sent = call("message", action="send", channel="news", message="It opens.")
    steps = session(sent, call("final_answer", answer="Yes."), answer("Done."), call("read", path="x")).steps
    assert [published_text(step) for step in steps] == ["It opens.", "Yes.", "Done.", None]
