import pytest
from gate_logs import FETCH, PROMPT, SOUND, found, log, settings, sound_log
from harness import DEMO, run, store_of

from tracestore.rules import Trace
from tracestore.rules.session_sql import SessionTables

PUBLISH = {"tool": "publish", "input": {"title": "路面電車"}, "output": "done"}
WHEN = "when = \"tool = 'publish'\"\n"
ENDLESS = "with recursive c(x) as (select {} union all select x from c) select x as n from c"


def own_rule(text):
    settings(f'[check]\nselect = ["mine"]\n[[custom-rules]]\nid = "mine"\n{text}')


def flagged(text, *steps):
    own_rule(text)
    return [step for _, step in found(log("a.jsonl", *steps))]


def test_rules_see_the_same_tables_as_sql():
    usage = {"usage": {"input_tokens": 9, "output_tokens": 2, "cost": 0.5}}
    with store_of(DEMO, log("a.jsonl", PROMPT | {"inherited": True}, SOUND | {"item": "a"}, PUBLISH | usage)) as store:
        for session in store.read.sessions(roots_only=False):
            tables = SessionTables(Trace(session))
            for table, key in (("steps", "session"), ("sessions", "id")):
                query = f"select * from {table} where {key} = '{session.id}'"
                assert list(tables.rows(query, 5)) == store.read.sql(query)


def test_when_reads_bodies_and_fills_the_message():
    when = "json_valid(input) and input ->> 'title' like '%電車' -- a comment"
    own_rule(f'when = "{when}"\nmessage = "{{tool}} said {{output}} at {{url}}"')
    (finding,) = run("check", log("a.jsonl", PROMPT, FETCH, PUBLISH), "--json").json["findings"]
    assert (finding["step"], finding["severity"], finding["message"]) == (3, "warning", "publish said done at unknown")


def test_unless_preceded_by_stops_at_a_reset():
    rule = WHEN + "unless_preceded_by = \"verdict = 'PASS'\""
    assert flagged(rule, PUBLISH, SOUND, PUBLISH, {"kind": "reset"}, PUBLISH) == [1, 5]


def test_unless_followed_by():
    assert flagged(WHEN + "unless-followed-by = \"kind = 'verify'\"", PUBLISH, SOUND, PUBLISH) == [3]


def test_a_step_does_not_excuse_itself():
    assert flagged(WHEN + 'unless_preceded_by = "1"\nunless_followed_by = "1"', PUBLISH) == [1]


@pytest.mark.parametrize(("scope", "steps"), [("session", []), ("turn", [5]), ("item", [3])])
def test_scope(scope, steps):
    rule = WHEN + f'unless_preceded_by = "verdict = \'PASS\'"\nscope = "{scope}"'
    a, b = {"item": "a"}, {"item": "b"}
    assert flagged(rule, PROMPT, SOUND | a, PUBLISH | b, PROMPT, PUBLISH | a) == steps


def test_a_whole_query():
    own_rule("query = \"select max(n) as n, count(*) || ' fetches' as message from steps where kind = 'fetch'\"")
    ran = run("check", log("a.jsonl", FETCH, FETCH, PROMPT), log("b.jsonl", PROMPT), "--json")
    assert [(finding["step"], finding["message"]) for finding in ran.json["findings"]] == [(2, "2 fetches")]
    assert ran.status == 0


def test_findings_in_the_store_follow_the_settings():
    run("ingest", log("a.jsonl", PROMPT, PUBLISH))
    for text, step in ((WHEN, 2), ('when = "n = 1"', 1)):
        own_rule(text)
        assert run("sql", "select step from findings where rule = 'mine'", "--json").json == [{"step": step}]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('when = "tol = 1"', "did you mean `tool`?"),
        ('when = "turns > 1"', "(select turns from sessions)"),
        ('when = "tool ="', "its `when` is wrong"),
        ('when = "1"\nunless_preceded_by = "verdict = PASS"', "its `unless_preceded_by` is wrong"),
        ('when = "1"\nunless_preceeded_by = "1"', "did you mean `unless_preceded_by`?"),
        ('when = "1"\nmessage = "{tol}"', "did you mean `tool`?"),
        ('when = "1"\nseverity = "warn"', "did you mean `warning`?"),
        ('when = "1"\ntimeout = 0', "must be seconds"),
        ("when = true", "must be text"),
        ("", "either `when` or `query`"),
        ('query = "select tool from steps"', "no column `n`"),
        ('query = "select step as n from findings"', "can read `steps` and `sessions`"),
        ('query = "delete from step_rows"', "read-only"),
        ("query = \"attach 'other.db' as other\"", "read-only"),
        (f'query = "{ENDLESS.format(1)}"\ntimeout = 0.02', "ran past its limit"),
    ],
)
def test_a_wrong_rule_is_refused_when_settings_load(text, said):
    own_rule(text)
    ran = run("rules")
    assert ran.status == 2 and "tracestore.toml: custom rule `mine`" in ran.err and said in ran.err


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (f'query = "{ENDLESS.format("n from steps")}"\ntimeout = 0.02', "ran past its limit of 0.02 s"),
        ('query = "select n + 9 as n from steps"', "no step's number"),
        ("when = \"output ->> 'x'\"", "json_valid"),
    ],
)
def test_a_rule_that_fails_on_a_session_does_not_pass(text, said):
    own_rule(text)
    ran = run("check", *(sound_log(f"{name}.jsonl") for name in "abc"))
    assert ran.status == 2 and "failed on sound and 2 other sessions" in ran.err and said in ran.err
