from harness import run
from pilot import drive
from scripted import digest, log_of

from tracestore.log.marks import Mark
from tracestore.replay.review import Review, entries_of
from tracestore.store.filters import Selection
from tracestore.tui.review import ReviewScreen


def review_of(store):
    store.refresh()
    arms = (Selection(tags={"arm": arm}) for arm in ("plain", "careful"))
    return Review(store.log, [entry for arm in arms for entry in entries_of(store, arm, store.log)])


def test_stories_are_marked_blind_and_a_review_resumes(store):
    plain, careful = digest(2, wrong=[1]), digest(2, wrong=[1])
    careful[0] |= {"text": "Use verify, and be careful."}
    careful.insert(-1, {"kind": "verify", "status": "PASS", "claim": "建設費は410億円"})
    for arm, steps in {"plain": plain, "careful": careful}.items():
        run("ingest", log_of(*steps, path=f"{arm}.jsonl"), "--tag", f"arm={arm}")

    async def first_sitting(terminal):
        bodies = []
        for _ in range(4):
            bodies.append("".join([(await terminal.press(key)).partition("\n")[2] for key in ("n", "right")]))
        assert sorted(map(bodies.count, bodies)) == [2, 2, 2, 2]  # Each looks just like the other arm's.
        assert any("news.example says 41億円" in body for body in bodies)
        await terminal.press("a")
        assert "✎ 桁が違う [/x]" in await terminal.answer("桁が違う [/x]")
        assert "story 3/4" in await terminal.press("w", "d")
        assert "duplicate" in (await terminal.press("N")).splitlines()[0]
        assert "1 marked" in await terminal.press("u")
        assert "story 3/4" in await terminal.press("r")
        title = (await terminal.press("u")).splitlines()[0]
        assert "story 2/4" in title and "1 marked" in title

    async def second_sitting(terminal):
        assert "story 2/4" in terminal.text
        assert "4 marked" in await terminal.press("r", "d", "r")
        assert "Every story is marked" in terminal.said

    for sitting in (first_sitting, second_sitting):
        drive(store, sitting, screen=ReviewScreen(review_of(store)))
    marks = [entry.mark for entry in review_of(store).entries]
    assert marks == [Mark("wrong", "桁が違う [/x]"), Mark("right"), Mark("duplicate"), Mark("right")]
