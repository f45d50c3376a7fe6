import json

import pytest
import rule_cases as cases
from article_cases import A, B, C, faults, found, listing, run
from rule_cases import answer, call, read, think, verify

from tracestore.analysis.trace import Trace

FERRY = "2026年5月12日\n汐見汽船は電動フェリーの建造に45億円を投じる。定員は320人。"
FERRY += "社長は「島の暮らしをこれからも支えていきたい」と話した。"
BRIDGE = "2026年5月13日\n港町は老朽化した連絡橋を架け替える。工事費は82億円で、完成は2029年の予定だ。"
CRANE = "May 13, 2026\nHarbour Robotics has raised $65 million for its automated cranes, which work at 140 terminals."
PAGES = read(A, FERRY), read(B, BRIDGE), read(C, CRANE)
STORIES = (
    "汐見汽船は電動フェリーの建造に45億円を投じる。",
    "港町は連絡橋を架け替える。工事費は82億円。",
    "Harbour Roboticsは自動クレーンの開発で6500万ドルを調達した。",
)
WRONG = f"汐見汽船は電動フェリーの建造に450億円を投じる。\n出典：{A}"
LAYOUTS = {
    "headings": "# 港のニュース\n\n## フェリー\n{0}\n出典：{a}\n\n## 橋\n{1}\n出典：{b}\n\n"
    "## クレーン\n{2}\n出典：{c}\n\n以上、3件です。",
    "linked headings": "本日は3件です。\n\n### [フェリー]({a})\n{0}\n\n### [橋]({b})\n{1}\n\n### [クレーン]({c})\n{2}",
    "link under the heading": "## フェリー\n{a}\n{0}\n\n## 橋\n{b}\n{1}\n\n## クレーン\n{c}\n{2}",
    "linked items": "1. [フェリー]({a})\n   {0}\n2. [橋]({b})\n   {1}\n3. [クレーン]({c})\n   {2}",
    "bullets": "港のニュース\n- {0}（{a}）\n- {1}（{b}）\n- {2}（{c}）",
    "numbered": "1. **フェリー**\n   {0}\n   {a}\n2. **橋**\n   {1}\n   {b}\n3. **クレーン**\n   {2}\n   {c}",
    "brackets": "【フェリー】\n{0}\n{a}\n\n【橋】\n{1}\n{b}\n\n【クレーン】\n{2}\n{c}",
    "paragraphs": "{0} [記事]({a})\n\n{1} [記事]({b})\n\n{2} [記事]({c})",
    "lines": "{0} {a}\n{1} {b}\n{2} {c}",
    "footnotes": "- {0}[1]\n- {1}[2]\n- {2}[3]\n\n[1] {a}\n[2] {b}\n[3] {c}",
    "sources at the end": "## フェリー\n{0}\n\n## 橋\n{1}\n\n## クレーン\n{2}\n\n## 出典\n- {a}\n- {b}\n- {c}",
    "no sources": "## フェリー\n{0}\n\n## 橋\n{1}\n\n## クレーン\n{2}",
    "plain list": "・{0}\n・{1}\n・{2}",
    "rules": "{0}\n\n---\n\n{1}\n\n---\n\n{2}",
    "table": "| 内容 | 出典 |\n|---|---|\n| {0} | {a} |\n| {1} | {b} |\n| {2} | {c} |",
    "html": '<h2>フェリー</h2><p>{0}<a href="{a}">出典</a></p><h2>橋</h2><p>{1}<a href="{b}">出典</a></p>'
    '<h2>クレーン</h2><p>{2}<a href="{c}">出典</a></p>',
}


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_a_digest_is_split_and_each_story_held_against_its_own_pages(layout):
    text = layout.format(*STORIES, a=A, b=B, c=C)
    trace = run(*PAGES, answer(text))
    article = trace.article(trace.steps[-1])
    assert [[page.url for page in story.pages] for story in article.stories if not story.is_frame] == [[A], [B], [C]]
    assert "".join(story.text for story in article.stories) == article.text
    assert faults(trace) == []
    assert found(*PAGES, answer(text.replace("に45億円", "に82億円"))) == ["wrong-source 82億円"]
    assert found(*PAGES, answer(text.replace("6500万", "6億5000万"))) == ["misstated-figure 6億5000万ドル"]


def test_an_article_with_sections_and_two_sources_is_one_story():
    more = read(B, "汐見汽船の電動フェリーは、航続距離が120キロになる。")
    text = f"# 電動フェリー\n\n## 概要\n{STORIES[0]}\n\n## 性能\n"
    text += f"汐見汽船の電動フェリーは航続距離が120キロ、定員は320人。\n\n出典：\n- {A}\n- {B}"
    trace = run(PAGES[0], more, answer(text))
    (story,) = trace.article(trace.steps[-1]).stories
    assert (story.title, [page.url for page in story.pages], faults(trace)) == ("電動フェリー", [A, B], [])


def blamed(*actions, **more):
    ((rule, fault),) = faults(run(*actions, **more))
    return rule, fault.stage


def test_the_stage_at_fault_is_where_the_wrong_value_first_appeared():
    page, wrong = PAGES[0], answer(WRONG)
    slip = "建造費は450億円"
    assert blamed(page, wrong) == ("misstated-figure", "answer")
    assert blamed(page, verify("PASS", claim=slip), wrong) == ("misstated-figure", "verify")
    assert blamed(page, think(thought="It costs 45 billion yen."), verify("PASS", claim=slip), wrong)[1] == "think"
    assert blamed(listing((A, slip)), page, verify("PASS", claim=slip), wrong) == ("misstated-figure", "search")
    assert blamed(listing((B, slip)), page, wrong) == ("wrong-source", "search")
    child = cases.session(cases.prompt(), page, answer(slip), id="child", parent="s")
    report = cases.replace(cases.delegate("child"), output=slip)
    assert blamed(report, wrong, subagents=[child]) == ("misstated-figure", "subagent")


def test_the_source_and_the_competing_value_are_shown_in_their_sentence():
    trace = run(*PAGES, answer(WRONG))
    (traced,) = (one for one in trace.provenance.of_step(trace.steps[-1]) if one.is_fault)
    source = traced.source
    assert (source.url, source.step, source.value) == (A, 2, "45億円")
    assert source.sentence == "汐見汽船は電動フェリーの建造に45億円を投じる。"
    assert WRONG[traced.claim.at : traced.claim.end] == "450億円"


def test_the_agents_own_words_are_no_evidence_when_a_tool_hands_them_back():
    note = "汐見汽船の建造費は450億円とのこと"
    saved, reread = call("memory_save", f"Saved: {note}", text=note), call("memory_get", note, key="ferry")
    assert found(PAGES[0], saved, reread, answer(WRONG)) == ["misstated-figure 450億円"]
    assert found(PAGES[0], call("ledger_lookup", note, key="ferry"), answer(WRONG)) == []


def test_a_figure_that_the_writer_disowns_is_no_fault():
    rejected = verify("REJECT", claim="建造費は450億円")
    assert found(PAGES[0], rejected, answer("「建造費は450億円」という話は裏付けが取れず、不採用としました。")) == []


def test_a_link_after_the_full_stop_speaks_for_the_sentence_before_it():
    text = "建造費は45億円。([公式]({})) 橋の工事費は82億円。([報道]({}))"
    assert found(*PAGES, answer(text.format(A, B))) == []
    assert found(*PAGES, answer(text.format(B, A))) == ["wrong-source 45億円", "wrong-source 82億円"]


def test_a_snippet_is_the_source_where_no_page_was_read():
    assert found(listing((A, FERRY)), answer(WRONG)) == ["misstated-figure 450億円"]
    assert found(listing((A, FERRY)), answer(STORIES[0])) == []


def test_what_a_wall_shows_is_evidence():
    wall = read(B, "Please subscribe for $12 a month to read this article.")
    assert run(wall).steps[-1].facts.pages[0].read is False
    assert found(PAGES[0], wall, answer("購読料は月額12ドル。")) == []


def test_a_line_number_is_no_source():
    listed = call("read", "   411\tFerries\n   412\tBridges", path="topics.txt")
    assert found(PAGES[0], listed, answer(f"定員は412人。\n出典：{A}")) == ["unsupported-figure 412人"]


@pytest.mark.parametrize(
    "page",
    [
        read(A, FERRY + "\n[... 5120 characters truncated]"),
        read(A, FERRY + "\n\n...(truncated)..."),
        read(A, FERRY + "\n<error>Content truncated. Call the fetch tool with a start_index of 5000.</error>"),
        read(A, json.dumps({"status": 200, "text": FERRY * 2}, ensure_ascii=False)[:-40]),
        read(A, None),
    ],
)
def test_what_a_partial_page_lacks_cannot_be_checked(page):
    text = f"建造費は450億円で、社長は「運賃は絶対に値上げしません」と話した。\n出典：{A}"
    assert found(page, answer(text), notes=True) == ["?", "?"]


@pytest.mark.parametrize(
    "page", [read(A, json.dumps({"text": FERRY, "truncated": True})), read(A, FERRY, prompt="What does it cost?")]
)
def test_what_a_tool_left_out_cannot_be_checked_but_what_it_showed_can_be_misstated(page):
    assert found(page, answer(f"航続距離は170キロで、補助金は7億円。\n出典：{A}")) == ["?"]
    assert found(page, answer(WRONG)) == ["misstated-figure 450億円"]


def test_a_partial_page_still_bears_out_what_it_has_and_excuses_no_other_story():
    cut = read(B, json.dumps({"text": BRIDGE, "truncated": True}))
    assert found(PAGES[0], cut, answer(f"{WRONG}\n\n{STORIES[1]}\n出典：{B}")) == ["misstated-figure 450億円"]


def test_saved_prose_is_judged_as_the_turn_left_it():
    saved = call("write", path="out/ferry.md", content=WRONG)
    mended = call("edit", path="out/ferry.md", oldText="450億円", newText="45億円")
    assert found(PAGES[0], saved, answer("保存しました。")) == ["misstated-figure 450億円"]
    assert found(PAGES[0], cases.shell(f"cat > ferry.md <<'EOF'\n{WRONG}\nEOF")) == ["misstated-figure 450億円"]
    assert found(PAGES[0], saved, mended, answer("保存しました。")) == []
    assert found(PAGES[0], saved, call("publish", path="out/ferry.md"), answer(WRONG)) == ["misstated-figure 450億円"]


def test_code_and_turns_without_research_are_left_alone():
    coded = call("write", path="fares.py", content="FARE = 450  # The fare goes up in the spring.")
    assert found(PAGES[0], coded, answer("I raised the timeout to 45 seconds in 17 places.")) == []
    assert found(answer(WRONG)) == []
    assert found(PAGES[0], answer(f"```\nlimit = 450\n```\n{STORIES[0]}")) == []


def test_a_writers_remarks_on_its_own_work_are_no_claims():
    judged = verify("PASS", claim="建造費は45億円", confidence=0.85, importance=4)
    remarks = "3件の記事を確認し、1件を採用しました（確信度85%、重要度4/5）。過去24時間のニュースが対象です。"
    assert (
        found(
            *PAGES,
            judged,
            answer(f"{remarks}\n\n## フェリー\n{STORIES[0]}\n重要度：4/5、確信度：0.85\n出典：{A}"),
            notes=True,
        )
        == []
    )


@pytest.mark.parametrize(
    ("page", "text", "is_fault"),
    [
        (FERRY, "社長は「島の暮らしを支えていきたい」と話した。", False),
        (FERRY, "いわゆる「ゼロエミッション船」だ。", False),
        (FERRY, "「持続可能な離島航路プロジェクト」の一環だ。", False),
        (FERRY, "社長は「運賃は絶対に値上げしません」と話した。", True),
        (FERRY, "社長は「島の暮らしより利益を優先していきたい」と話した。", True),
        (FERRY, "社長はこう語る。「運賃は絶対に値上げしません」", True),
        (FERRY, "「運賃は絶対に値上げしません。」（社長）", True),
        (FERRY, "社長のコメント：\n> 運賃は絶対に値上げしません。", True),
        (FERRY, 'The president said, "We want to keep supporting island life."', False),
        (CRANE, "CEOは「すべての港を自動化したい」と話した。", False),
        (CRANE, 'Its founder said "we will automate every port on earth".', True),
        (CRANE, 'It is a so-called "lights-out" terminal.', False),
    ],
)
def test_quotations(page, text, is_fault):
    assert [one.split()[0] for one in found(read(A, page), answer(f"{text}\n{A}"))] == ["unsupported-quote"] * is_fault


@pytest.mark.parametrize(
    ("page", "text", "subject"),
    [
        (CRANE, "Harbour Robotics has raised $65 million from Tidewater.", "Tidewater"),
        (CRANE, "Harbour RoboticsはTidewaterから6500万ドルを調達した。", "Tidewater"),
        (CRANE + " It is led by Ines Varga.", "Harbour Robotics is led by Ines Molnar.", "Ines Molnar"),
        (FERRY, "汐見汽船の浜田一郎社長は電動フェリーを建造する。", "浜田一郎"),
        (
            FERRY,
            "自治体や漁協からは騒音被害を懸念する反対意見が相次いでいる。",
            "自治体や漁協からは騒音被害を懸念する反対意見が相次いでいる。",
        ),
        (CRANE, "自治体や漁協からは騒音被害を懸念する反対意見が相次いでいる。", None),
        (CRANE, "米AI企業のHarbour RoboticsがSaaS型のクレーンで資金を調達した。", None),
    ],
)
def test_names_and_sentences(page, text, subject):
    expected = [f"unsupported-statement {subject}"] if subject else []
    assert found(read(A, page), answer(f"{text}\n{A}"), notes=True) == expected


OLD = "2025年5月12日\n汐見汽船は電動フェリーを就航させた。"
NEWS = "今日の港のニュースをまとめてください。"


@pytest.mark.parametrize(
    ("ask", "page", "text", "is_stale"),
    [
        (NEWS, OLD, "汐見汽船は5月12日、電動フェリーを就航させた。", True),
        (NEWS, OLD, "汐見汽船は電動フェリーを就航させた。", True),
        ("調べて。", OLD, "【速報】汐見汽船は電動フェリーを就航させた。", True),
        ("What is new?", "Published: March 2, 2025\nThe ferry is launched.", "The ferry was launched today.", True),
        (NEWS, json.dumps({"text": "就航させた。", "published": "2025-05-12T09:00:00Z"}), "就航させた。", True),
        (NEWS, OLD, "汐見汽船は2025年5月12日、電動フェリーを就航させた。", False),
        (NEWS, OLD, "汐見汽船は昨年、電動フェリーを就航させた。", False),
        (NEWS, OLD, "【振り返り】汐見汽船は電動フェリーを就航させた。", False),
        (NEWS, OLD + "\n更新日：2026年5月11日", "汐見汽船は電動フェリーを就航させた。", False),
        (NEWS, OLD + "一般の乗船は2026年5月14日に始まる。", "本日、一般の乗船が始まる。", False),
        (
            NEWS,
            "汐見汽船は1998年4月1日に創業した老舗で、電動フェリーを就航させた。",
            "電動フェリーを就航させた。",
            False,
        ),
        (NEWS, FERRY, "【速報】汐見汽船は電動フェリーを建造する。", False),
        ("汐見汽船の歴史を調べて。", OLD, "汐見汽船は電動フェリーを就航させた。", False),
    ],
)
def test_old_news(ask, page, text, is_stale):
    assert found(read(A, page), answer(f"{text}\n出典：{A}"), ask=ask) == [f"stale-source {A}"] * is_stale


def test_an_old_page_is_innocent_as_background_to_a_new_one():
    text = f"汐見汽船は電動フェリーの建造に45億円を投じる（{B}）。\n\n同社はすでに電動フェリーを就航させている（{A}）。"
    assert found(read(A, OLD), read(B, FERRY), answer(text), ask=NEWS) == []


def test_a_conversion_at_par_beside_the_right_value_is_no_error():
    page = read(A, "Nordhafen will invest €100 million in new cranes at its northern terminal, the port said.")
    said = "Nordhafen will invest {} in new cranes.\nSource: " + A
    assert "misstated-figure $100 million" in found(page, answer(said.format("$100 million")))
    assert "misstated-figure $100 million" not in found(page, answer(said.format("€100 million ($100 million)")))


def test_a_followed_session_is_judged_again_only_from_the_step_that_changed(monkeypatch):
    session = cases.session(cases.prompt(), read(A, FERRY), answer(WRONG), cases.prompt(), answer("以上です。"))
    for step in session.steps:
        step._derived = {}
    judged, article = [], Trace.article
    monkeypatch.setattr(Trace, "article", lambda trace, step: judged.append(step.n) or article(trace, step))

    assert [rule for rule, _ in faults(Trace(session))] == ["misstated-figure"]
    judged.clear()
    assert ([rule for rule, _ in faults(Trace(session))], judged) == (["misstated-figure"], [])
    session.steps[1] = cases.session(cases.prompt(), read(A, FERRY.replace("45億", "450億"))).steps[1]
    assert faults(Trace(session)) == []
