import json
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import jsonschema
import pytest
from harness import DEMO, run, write_lines
from peers import calling, converse, said, stderr

from tracestore import TracestoreError
from tracestore.adapters.live import capture
from tracestore.adapters.live.reading import Reading
from tracestore.adapters.live.thinking import Guard
from tracestore.settings import NO_SETTINGS, Settings
from tracestore.util.locks import exclusive

FALSE_PASS = {"item": "路面電車", "status": "PASS", "primary_source_found": False}


def sql(query):
    return [tuple(row.values()) for row in run("sql", query, "--json").json]


def test_calls_are_acknowledged_and_recorded_however_they_are_spelt():
    tools, results = converse(
        ["mcp", "--tag", "arm=b"],
        calling(
            ("plan", {"goal": "開業日", "steps": ["検索", "取得", "検証"]}),
            ("deepThink", {"assessment": "報道のみ", "confidence": ["58%"], "reason": "no_primary_source"}),
            ("verify", {"Status": " pass ", "primarySourceFound": "no", "item": "路面電車"}),
            ("verify", {"status": "PASS", "primary_source_found": ""}),
            ("final_review", None),
            ("verfy", {}),
        ),
        mode="2026-07-28",
    )
    assert [tool.name for tool in tools] == ["plan", "deep_think", "verify", "final_review"]
    assert all(re.fullmatch(r"Recorded \(tsr_[0-9a-f]{20}\)\.", said(result)) for result in results[:5])
    assert results[5].is_error and "did you mean `verify`" in said(results[5])
    assert sql("select kind, confidence, verdict, primary_source_found from steps") == [
        ("plan", None, None, None),
        ("think", 0.58, None, None),
        ("verify", None, "PASS", 0),
        ("verify", None, "PASS", None),
        ("review", None, None, None),
    ]
    assert sql("select rule, step from findings") == [("pass-without-primary-source", 3)]
    assert sql("select tags ->> 'arm', tags ->> 'client' from sessions") == [("b", "mcp")]
    assert stderr() == ""


def test_a_guarded_call_that_the_host_logs_too_is_reported_once():
    tools, (objection, fine, findings) = converse(
        ["mcp", "--guard", "--read", "--tools", "verify"],
        calling(("verify", FALSE_PASS), ("verify", FALSE_PASS | {"status": "REJECT"}), ("list_findings", {})),
        mode="legacy",
    )
    assert [tool.name for tool in tools] == ["verify", "list_findings", "read_session", "search_sessions"]
    assert "pass-without-primary-source" in said(objection) and not objection.is_error
    assert said(fine).endswith(").")
    assert [finding["step"] for finding in json.loads(said(findings))["findings"]] == [1]

    call = {
        "id": "c1",
        "type": "function",
        "function": {"name": "thinking__verify", "arguments": json.dumps(FALSE_PASS)},
    }
    messages = [
        {"role": "user", "content": "調べて"},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c1", "content": said(objection)},
    ]
    assert run("ingest", write_lines("host.jsonl", {"messages": messages})).status == 0
    reported = "select format, step from findings join sessions on id = session where rule like 'pass-%'"
    assert sql(reported) == [("messages", 2)]
    assert sql("select count(*) from steps where kind = 'verify' and not inherited") == [(2,)]


def test_a_store_fault_never_fails_the_call():
    Path("file").touch()
    _, (result,) = converse(["mcp", "--guard", "--store", "file"], calling(("verify", FALSE_PASS)))
    assert not result.is_error and "pass-without-primary-source" in said(result)
    assert "not recorded" in stderr() and "a store is a folder" in stderr()


def test_lines_wait_for_a_store_that_is_broken_and_then_busy(store, monkeypatch):
    def line(text):
        return json.dumps({"session": "s", "kind": "prompt", "text": text}).encode() + b"\n"

    warnings, link = [], Path("link").absolute()
    link.touch()
    with capture.Capture(str(link), "test:1", "native", {}, warnings.append) as live:
        live.write(line("broken"))
        link.unlink()
        link.symlink_to(store.folder)
        with exclusive(f"{store.folder}/log.lock"), monkeypatch.context() as patch:
            patch.setattr(capture, "_PATIENCE_SECONDS", 0.05)
            live.write(line("busy"))
    assert sql("select summary from steps") == [("broken",), ("busy",)]
    assert [warning[:12] for warning in warnings] == ["not recorded", "the store is"]


def test_the_guard_follows_the_rules_and_their_settings():
    guard = Guard(NO_SETTINGS)
    assert guard.objections("verify", {"status": "PASS", "factual_conflicts": ["なし"]}) == []
    assert "5月3日" in guard.objections("final_review", {"status": "合格", "factual_conflicts": ["5月3日か6日"]})[0]
    assert "no status" in guard.objections("verify", {"status": "maybe"})[0]
    assert Guard(Settings({"rules": {"pass-without-primary-source": "off"}})).objections("verify", FALSE_PASS) == []


def test_the_reading_tools(store):
    key = "sk-ant-api03-" + "Zq7" * 20
    run("ingest", DEMO, write_lines("leak.jsonl", {"session": "leak", "kind": "prompt", "text": f"zebra {key}"}))

    def ask(tool, **arguments):
        reply = Reading(store.location, NO_SETTINGS).call(tool, arguments)
        assert "Zq7Zq7" not in reply
        return json.loads(reply)

    (finding,) = ask("list_findings", session="false-pass", rule="pass-without-primary-source")["findings"]
    assert ask("read_session", session="false-pass", step=str(finding["step"]))["input"]["status"] == "PASS"
    assert ask("read_session", session="false-pass", start=2)["steps"][0]["n"] == 2
    assert "leak" in [session["name"] for session in ask("read_session")["sessions"]]
    assert ask("read_session", session="leak", step=1)["input"].startswith("zebra")
    assert [match["step"] for match in ask("search_sessions", text="ZEBRA")["matches"]] == [1]
    for tool, wrong in [("list_findings", {"rule": "pas"}), ("read_session", {"session": "leak", "step": "x"})]:
        with pytest.raises(TracestoreError):
            ask(tool, **wrong)


def test_printed_settings_carry_the_options_and_the_store(store):
    def printed(host):
        return run("mcp", "--print-config", host, "--tools", "verify,deep_think", "--tag", 'arm="深"', "--guard").out

    server = json.loads(printed("openclaw"))["mcp"]["servers"]["thinking"]
    options = ["--tools", "deep_think,verify", "--tag", 'arm="深"', "--guard", "--store", store.location]
    assert server["args"] == ["mcp", *options] and Path(server["command"]).is_file()
    assert tomllib.loads(printed("codex"))["mcp_servers"]["thinking"] == server | {"required": True}
    for host in ("claude-code", "gemini-cli"):
        assert json.loads(printed(host))["mcpServers"]["thinking"] == server
    assert json.loads(printed("dsh").partition("args: ")[2]) == server["args"]


def test_openclaw_is_told_to_show_the_tools_in_both_arms():
    ran = run("mcp", "--print-config", "openclaw")
    assert ran.json["tools"] == {"toolSearch": False} and "both arms" in ran.err


@pytest.mark.parametrize(
    ("store", "printed"),
    [
        ("postgresql://ann:hunter22@db.example:5432/runs", "postgresql://ann@db.example:5432/runs"),
        ("postgres://ann:hun@ter/22@db.example/runs", "postgres://ann@db.example/runs"),
        ("postgresql://db.example/runs?password=hunter22&user=ann", "postgresql://db.example/runs?user=ann"),
        ("postgresql://db.example:1/r?user=a@b&sslpassword=hunter22", "postgresql://db.example:1/r?user=a@b"),
    ],
)
def test_printed_settings_hold_no_password(store, printed):
    ran = run("mcp", "--print-config", "claude-code", "--store", store)
    assert ran.json["mcpServers"]["thinking"]["args"] == ["mcp", "--store", printed]
    assert "~/.pgpass" in ran.err and "22" not in ran.err


def test_released_schemas_do_not_change(snapshot):
    tools = run("mcp", "--print-tools", "anthropic").json
    for tool, other in zip(tools, run("mcp", "--print-tools", "openai").json, strict=True):
        jsonschema.Draft202012Validator.check_schema(tool["input_schema"])
        assert other["function"]["parameters"] == tool["input_schema"]
    assert tools == snapshot


def test_only_serving_needs_the_extra():
    program = """
import sys
sys.modules["mcp"] = None
from tracestore.cli.main import run
print(run(["mcp", "--print-tools", "openai"]), run(["mcp"]), run(["proxy", "--", "true"]), file=sys.stderr)
"""
    errors = subprocess.run([sys.executable, "-c", program], input="", capture_output=True, text=True).stderr
    assert "needs the `mcp` extra" in errors and errors.endswith("0 2 0\n")


def test_a_mistyped_tool_is_refused():
    refused = run("mcp", "--tools", "deepthink")
    assert refused.status == 2 and "did you mean `deep_think`" in refused.err
