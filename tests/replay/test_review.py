"""Which stories are offered for review, and what becomes of their marks."""

import pytest
from harness import run, store_of, write_lines
from scripted import digest, fetch, log_of, say, search, session_of

from tracestore.analysis.told import told_stories
from tracestore.analysis.trace import Trace
from tracestore.log.marks import Mark, add_mark, marks_of
from tracestore.replay.review import Review, entries_of
from tracestore.store import Store
from tracestore.store.filters import Selection

PAGE = fetch("https://news.example/dam", "The Orla dam opened on Monday. It cost $40 million.")
STORY = "The Orla dam has opened, at a cost of $40 million. Source: https://news.example/dam"


def mark(store, entries, *verdicts):
    entries = list(entries)
    review = Review(store.log, entries)
    for entry, verdict in zip(entries, verdicts, strict=True):
        review.set_mark(entry, Mark(verdict))


def mark_arm(store, arm, *verdicts):
    store.refresh()
    mark(store, entries_of(store, Selection(tags={"arm": arm}), store.log), *verdicts)


def score(*arguments):
    metric = run("compare", *arguments, "--json").json["metrics"].get("score")
    return metric and (metric["a"], metric["b"])


@pytest.fixture
def marked(store):
    for arm in "ab":
        run("ingest", log_of(*digest(3), path=f"{arm}.jsonl"), "--tag", f"arm={arm}")
    mark_arm(store, "a", "right", "duplicate", None)
    mark_arm(store, "b", "right", "right", "right")
    return store


@pytest.mark.parametrize(
    ("steps", "told_at"),
    [
        ([PAGE, {"tool": "publish", "input": {"body": STORY}}, say("answer", "Posted https://news.example/dam")], [3]),
        ([PAGE, {"tool": "write", "input": {"path": "dam.md", "content": STORY}}, say("answer", "Saved it.")], [3]),
        ([PAGE, say("answer", STORY), say("prompt", "Again"), say("answer", STORY)], [3, 5]),
        ([PAGE, say("answer", "Skipped.")], []),
        ([search("dam"), say("answer", "The dam cost $90 million.")], [3]),
        ([PAGE, say("answer", STORY), say("prompt", "Thanks"), say("answer", "You are welcome.")], [3]),
    ],
)
def test_a_story_counts_once_a_turn(steps, told_at):
    assert [told.step.n for told in told_stories(Trace(session_of(say("prompt", "News?"), *steps)))] == told_at


def test_the_arms_are_mixed_and_a_page_told_twice_is_pointed_out():
    logs = [log_of(*digest(8), *digest(1), path=f"{arm}.jsonl") for arm in "ab"]
    with store_of(logs[0]) as a, store_of(logs[1]) as b:
        entries = [list(entries_of(arm, Selection(), arm.log)) for arm in (a, b)]
        order = [entry in entries[0] for entry in Review(a.log, [*entries[0], *entries[1]]).entries]
        assert order == [entry in entries[0] for entry in Review(a.log, [*entries[1], *entries[0]]).entries]
    assert [entry.earlier for entry in entries[1]] == [None] * 8 + ["町1に倉庫"]


def test_marks_are_the_score_after_a_reingest_a_rebuild_and_a_push(marked):
    report = run("compare", "arm=a", "arm=b", "--json").json
    assert report["metrics"]["marked_duplicates"]["diff"] == -1
    assert "1 story with no mark" in " ".join(report["notes"])
    run("ingest", log_of(*digest(3), say("prompt", "Thanks"), path="a.jsonl"))
    assert [run(*words).status for words in (["rebuild", "--reread"], ["push", "team"], ["audit"])] == [0, 0, 0]
    assert score("arm=a", "arm=b") == score("arm=a", "arm=b", "--store", "team") == (0.5, 1)


def test_an_older_mark_that_is_pushed_later_does_not_win(marked):
    mark_arm(marked, "b", "wrong", "wrong", "wrong")
    run("ingest", "b.jsonl", "--tag", "arm=b", "--store", "team")
    with Store("team") as team:
        mark_arm(team, "b", "right", "right", "right")
    run("push", "team")
    assert score("arm=a", "arm=b", "--store", "team") == (0.5, 1)


def test_a_mark_ends_with_its_text(marked):
    entry = next(entries_of(marked, Selection(tags={"arm": "b"}), marked.log))
    add_mark(marked.log, entry.session, (entry.told.step.key, "an earlier text"), Mark("wrong"))
    assert score("arm=a", "arm=b") == (0.5, 1)
    assert "1 mark on text that has since changed" in " ".join(run("compare", "arm=a", "arm=b", "--json").json["notes"])


def test_a_sheet_comes_before_marks(marked):
    with open("scores.csv", "w") as sheet:
        sheet.write(f"item,arm,score\n{digest(1)[0]['text']},a,1\n{digest(1)[0]['text']},b,0\n")
    assert score("arm=a", "arm=b", "--scores", "scores.csv") == (1, 0)


def test_arms_that_are_paths_are_scored_once_both_have_marks(store):
    logs, scores = [log_of(*digest(1), path=f"{arm}.jsonl") for arm in "ab"], []
    for log, verdict in zip(logs, ("wrong", "right"), strict=True):
        with store_of(log) as throwaway:
            mark(store, entries_of(throwaway, Selection(), store.log), verdict)
        scores.append(score(*logs))
    assert scores == [None, (0, 1)]


def test_marks_on_a_path_follow_its_session_into_the_store_and_are_forgotten_with_it(store):
    lines = [{"tracestore": 1, "session": "news", **step} for step in (say("prompt", "?"), PAGE, say("answer", STORY))]
    with store_of(write_lines("a.jsonl", *lines)) as arm:
        (entry,) = entries_of(arm, Selection(), store.log)
    add_mark(store.log, entry.session, entry.told.key, Mark("wrong", "private"))
    run("ingest", "a.jsonl")
    store.refresh()
    (stored,) = entries_of(store, Selection(), store.log)
    assert stored.session != entry.session
    assert stored.mark == Mark("wrong", "private")
    run("forget", "-y", "news")
    assert marks_of(store.log, entry.session, "") == {}
    assert run("audit").status == 0
