import json
import signal
from pathlib import Path

from harness import DEMO, run
from running import read_until, running

FALSE_PASS = (DEMO / "false-pass.jsonl").read_bytes()
PROMPT = b'{"tracestore": 1, "session": "tram", "kind": "prompt", "text": "When\\u001b[2J?"}\n'


def test_findings_in_a_folder_that_was_empty_come_once_as_json_lines():
    Path("logs").mkdir()
    with running("ingest", "logs", "--follow", "--json", "--tag", "arm=a") as process:
        read_until(process.stderr, "Following logs")
        Path("logs/today").mkdir()
        Path("logs/today/run.jsonl").write_bytes(FALSE_PASS)
        printed = process.stdout.readline()
        Path("logs/tram.jsonl").write_bytes(PROMPT)
        assert "tram  step 1  prompt  When␛[2J?" in read_until(process.stderr, "tram")
        # Written just before the stop, and still stored.
        Path("logs/tram.jsonl").write_bytes(PROMPT * 2)
        process.send_signal(signal.SIGTERM)
        printed += process.stdout.read()
        assert process.wait() == 0
    findings = run("check", "--format", "json").json["findings"]
    assert findings and [json.loads(line) for line in printed.splitlines()] == findings
    assert run("sql", "select steps, tags from sessions where name = 'tram'", "--json").json == [
        {"steps": 2, "tags": '{"arm":"a"}'}
    ]


def test_a_named_file_may_appear_later_and_old_findings_are_not_repeated():
    Path("old.jsonl").write_bytes((DEMO / "search-loop.jsonl").read_bytes())
    run("ingest", "old.jsonl")
    with running("ingest", "old.jsonl", "new.jsonl", "--follow") as process:
        assert "new.jsonl does not exist yet" in read_until(process.stderr, "Following")
        Path("new.jsonl").write_bytes(FALSE_PASS)
        printed = read_until(process.stdout, "error[pass-without-primary-source]")
        process.send_signal(signal.SIGINT)
        assert "stuck-loop" not in printed + process.stdout.read()
        assert "error" not in process.stderr.read()
        assert process.wait() == 0


def test_standard_input_cannot_be_followed():
    ran = run("ingest", "-", "--follow")
    assert ran.status == 2 and "only files and folders can be followed" in ran.err
