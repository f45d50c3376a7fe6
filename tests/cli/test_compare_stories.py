import csv
import shlex
from pathlib import Path
from uuid import NAMESPACE_URL, uuid5

import pytest
from harness import run, write_lines
from scripted import fetch, say, search

from tracestore.log.marks import Mark, add_mark
from tracestore.replay.review import entries_of
from tracestore.rules import engine
from tracestore.rules.rule import Fault, rule
from tracestore.store import Store
from tracestore.store.filters import Selection

NEWS = {
    "dam": "ハルナ電力は山間部のダム改修に48億円を投じる。",
    "bus": "ミナト交通は自動運転バスを75台導入する。",
    "tea": "サヤマ製茶は抹茶の輸出を310トンに増やした。",
    "rice": "イナホ農協は新品種の米を620戸で栽培する。",
}


def url(name):
    return f"https://news.example/{name}"


def research(name, at=None):
    return [search(name, (url(at or name), "")), fetch(url(at or name), NEWS[name])]


def story(name, *pages, text=None):
    return f"## {name}\n{text or NEWS[name]}\n出典：{' '.join(map(url, pages or [name]))}"


def digest(arm, day, *names, steps=None, stories=None):
    """Each step but the prompt takes a second and 100 tokens."""
    steps = steps or [step for name in names for step in research(name)]
    steps = [say("prompt", "今日のニュース"), *steps, say("answer", "\n\n".join(stories or map(story, names)))]
    head = {"tracestore": 1, "session": str(uuid5(NAMESPACE_URL, f"{arm}{day}"))}
    return [
        head | step | {"time": f"2026-09-{day:02}T09:00:{n:02}Z"} | ({"usage": {"input_tokens": 100}} if n else {})
        for n, step in enumerate(steps)
    ]


def compared(a, b, *options):
    for name, digests in (("a", a), ("b", b)):
        run(
            "ingest", write_lines(f"{name}.jsonl", *(line for one in digests for line in one)), "--tag", f"setup={name}"
        )
    ran = run("compare", "setup=a", "setup=b", "--by", "item", "--json", *options)
    assert ran.status == 0, ran.err
    return ran.json


def means(result, name):
    return pytest.approx((result["metrics"][name]["a"], result["metrics"][name]["b"]))


def test_effort_follows_the_pages_and_the_rest_is_split_evenly():
    verify = {"kind": "verify", "tool": "verify", "input": {"item": "ダム", "status": "PASS"}}
    steps = [*research("dam"), verify, *research("bus"), verify | {"input": {"item": "バス"}}, search("nothing")]
    result = compared([digest("a", 1, "dam", "tea")], [digest("b", 1, "dam", "bus", steps=steps)])
    assert (result["pairs"], result["paired_by"]) == (1, "pages")
    assert (result["a"]["unpaired"], result["b"]["unpaired"]) == (["tea"], ["bus"])
    assert means(result, "searches") == (1, 1.5)
    assert means(result, "tokens") == (250, 400)
    assert means(result, "time") == (2.5, 4)
    assert [result["b"]["totals"][name] for name in ("stories", "searches", "tokens", "time")] == [2, 3, 800, 8]


def test_the_stories_of_one_digest_are_one_observation_of_effort(monkeypatch):
    for n in range(8):
        monkeypatch.setitem(NEWS, f"s{n}", f"町{n}に倉庫ができた。建設費は{41 + n}億円。")
    names = [f"s{n}" for n in range(8)]
    steps = [*(step for name in names for step in research(name)), search("nothing")]
    result = compared([digest("a", 1, *names)], [digest("b", 1, *names, steps=steps)])
    assert result["pairs"] == result["metrics"]["tokens"]["n"] == 8 and result["metrics"]["tokens"]["p"] == 1
    assert "too few digests to tell" in result["conclusion"]


def test_a_wrong_figure_counts_for_its_own_story_with_no_verify_tool():
    wrong = [story("dam"), story("bus"), story("tea", text=NEWS["tea"].replace("310", "3100"))]
    result = compared([digest("a", 1, "dam", "bus", "tea", stories=wrong)], [digest("b", 2, "dam", "bus")])
    assert means(result, "findings.misstated-figure") == (0, 0)
    assert sum(result["a"]["totals"]["findings"].values()) == 1 and result["a"]["unpaired"] == ["tea"]


def test_a_finding_about_a_sentence_counts_for_the_story_that_has_it(monkeypatch):
    @rule("doubted", stage="answer")
    def doubted(trace):
        """Flags the sentence about buses."""
        return (Fault(step, "doubted", subject=NEWS["bus"]) for step in trace.of_kind("answer"))

    monkeypatch.setattr(engine, "installed_rules", lambda: (doubted,))
    result = compared([digest("a", 1, "dam", "bus")], [digest("b", 1, "dam", "bus")])
    assert means(result, "findings.doubted") == (0.5, 0.5)


def test_a_page_with_other_news_on_another_day_does_not_pair():
    def day(arm, number, name, other):
        steps = [*research(name, at="top"), *research(other)]
        return digest(arm, number, steps=steps, stories=[story(name, "top"), story(other)])

    result = compared([day("a", 1, "dam", "rice")], [day("b", 2, "bus", "rice")])
    assert (result["pairs"], result["a"]["unpaired"], result["b"]["unpaired"]) == (1, ["dam"], ["bus"])


def test_a_page_that_lists_news_joins_no_two_stories():
    def day(arm, *names):
        steps = [fetch(url("list"), "\n".join(NEWS.values())), *(step for name in names for step in research(name))]
        return digest(arm, 1, steps=steps, stories=[story(name, name, "list") for name in names])

    result = compared([day("a", "dam", "bus")], [day("b", "tea", "dam")])
    assert (result["pairs"], result["a"]["unpaired"], result["b"]["unpaired"]) == (1, ["bus"], ["tea"])


def test_a_story_pairs_by_a_page_that_was_read_and_not_cited():
    steps = [*research("dam"), *research("dam", at="wire"), *research("bus")]
    b = digest("b", 1, steps=steps, stories=[story("dam", "wire"), story("bus")])
    result = compared([digest("a", 1, "dam", "bus")], [b])
    assert result["pairs"] == 2 and result["a"]["told_alone"] == result["b"]["told_alone"] == []


def test_like_news_of_another_party_is_another_story(monkeypatch):
    for name in ("ハルナ", "ミナト"):
        monkeypatch.setitem(NEWS, name, f"{name}は倉庫の建設資金を銀行から調達した。")
    steps = [*research("ハルナ"), *research("ミナト"), *research("bus")]
    result = compared([digest("a", 1, "ハルナ", "bus")], [digest("b", 1, "ミナト", "bus", steps=steps)])
    assert (result["a"]["told_alone"], result["b"]["told_alone"]) == (["ハルナ"], ["ミナト"])


def test_only_a_duplicate_within_an_arm_counts():
    b = [digest("b", 2, "dam", "bus"), digest("b", 3, "dam", "tea")]
    result = compared([digest("a", 1, "dam", "bus")], b)
    assert run("sql", "select count(*) n from findings", "--json").json == [{"n": 3}]
    assert means(result, "findings.duplicate-story") == (0, 0.5)
    assert means(result, "searches") == (1, 1.5)
    by_session = run("compare", "setup=a", "setup=b", "--json").json
    assert means(by_session, "findings.duplicate-story") == (0, 0.5)


def test_marks_score_each_story_and_decide_what_is_a_miss():
    steps = [step for name in ("dam", "bus", "tea") for step in research(name)]
    arms = [digest("a", 1, "dam", "bus", "tea")], [digest("b", 1, "dam", "bus", steps=steps)]
    result = compared(*arms)
    assert (result["pairs"], result["a"]["told_alone"]) == (3, ["tea"]) and means(result, "misses") == (0, 1 / 3)
    with Store() as store:
        for arm in "ab":
            for entry in entries_of(store, Selection(tags={"setup": arm}), store.log):
                is_right = arm == "b" or entry.told.story.title == "dam"
                add_mark(store.log, entry.session, entry.told.key, Mark("right" if is_right else "wrong"))
    result = compared(*arms)
    assert means(result, "score") == (0.5, 1) and means(result, "misses") == (0, 0)
    assert not any("not counted" in note for note in result["notes"])
    assert run(*shlex.split(result["flipped"][0]["command"])[1:]).status == 1


def test_the_sheet_has_a_row_for_each_story():
    arms = [digest("a", 1, "dam", "bus")], [digest("b", 1, "dam", "bus")]
    compared(*arms)
    run("compare", "setup=b", "setup=a", "--by", "item", "--score-template", "sheet.csv")
    rows = [*csv.DictReader(Path("sheet.csv").read_text("utf-8-sig").splitlines(keepends=True))]
    assert [row["article"] for row in rows] == [story("bus")] * 2 + [story("dam")] * 2
    filled = "".join(f"{row['item']},{row['arm']},{int(row['arm'] == 'b')}\n" for row in rows)
    Path("sheet.csv").write_text("item,arm,score\n" + filled)
    assert means(compared(*arms, "--scores", "sheet.csv"), "score") == (0, 1)


def test_arms_that_ran_on_different_news_pair_as_whole_digests():
    result = compared([digest("a", 1, "dam", "bus")], [digest("b", 2, "tea", "rice")])
    assert result["paired_by"] == "item" and "No story pairs by its pages" in result["notes"][0]
    assert "nothing pairs by pages" in run("compare", "setup=a", "setup=b", "--by", "story").err


@pytest.mark.parametrize(("name", "warns"), [("thinking", True), ("no-think", False), ("think_off", False)])
def test_a_thinking_arm_that_never_thought_is_pointed_out(name, warns):
    paths = [write_lines(f"{arm}.jsonl", *digest(arm, 1, "dam")) for arm in ("plain", name)]
    for ran in (run("compare", *paths), run("stats", paths[1])):
        assert ran.status == 0 and ran.err.count("made no thinking call") == warns
