from rule_cases import RESET, answer, call, delegate, fail, prompt, read, search, session, think, verify

from tracestore.analysis.items import assign_items
from tracestore.analysis.trace import Trace

A, B = "https://city.example/notice", "https://paper.example/story"


def test_pages_change_state():
    child = session(read(A + "#top"), id="c")
    trace = Trace(session(search(A, B), fail(A), delegate("c"), RESET, subagents=[child]))
    seen = [[page.before(step.n + 1).state for page in trace.pages(step)] for step in trace.steps]
    assert seen == [["listed", "listed"], ["failed", "listed"], ["read", "listed"], []]


def test_beliefs_are_kept_by_item():
    run = session(
        think(0.6, item="a", confirmed_facts=["x"], uncertainties=["when"]),
        think(0.3, item="b"),
        think(item="a", confirmed_facts=["y"], uncertainties=[]),
        verify("PASS", item="a"),
        answer("Done."),
        think(item="b"),
    )
    a, b = (Trace(run).beliefs.at(n).after for n in (5, 6))
    assert (a.facts, a.uncertainties, a.confidence) == (("x", "y"), (), 0.6)
    assert (a.verdict, b.verdict, b.confidence) == ("PASS", None, 0.3)


def test_a_subagents_verdict_stands_on_the_item_that_it_names():
    run = session(think(item="a"), delegate("c"), subagents=[session(verify("REJECT", item="a"), id="c")])
    belief = Trace(run).beliefs.at(2).after
    assert (belief.verdict, belief.verdict_step) == ("REJECT", 2)


def test_unnamed_steps_go_to_the_item_that_they_serve():
    run = session(
        *(prompt(), search(A), verify("PASS", item="a"), call("publish")),
        *(search(B), think(item="b"), read(B), verify("REJECT"), answer("One of two.")),
        *(prompt(), answer("Hello.")),
    )
    assert assign_items(run.steps) == ["turn 1", *"aaabbbb", "turn 1", "turn 2", "turn 2"]


def test_published_text():
    sent = call("message", action="send", channel="news", message="It opens.")
    trace = Trace(session(sent, call("final_answer", answer="Yes."), answer("Done."), call("read", path="x")))
    assert [trace.said(step) for step in trace.statements] == ["It opens.", "Yes.", "Done."]
