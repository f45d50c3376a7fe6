"""Small logs and settings for the tests of `check`."""

from pathlib import Path

from harness import run, write_lines

PROMPT = {"kind": "prompt", "text": "When does the tram line open?"}
FETCH = {"kind": "fetch", "url": "https://city.example/tram", "status": 200, "output": "The line opens on 3 May."}
SOUND = {"kind": "verify", "status": "PASS", "primary_source_found": True, "date_verified": True}
FALSE_PASS = SOUND | {"primary_source_found": False}


def log(path, *steps, session="tram"):
    return write_lines(path, *({"tracestore": 1, "session": session} | step for step in steps))


def sound_log(path="sound.jsonl", session="sound"):
    return log(path, PROMPT, FETCH, SOUND, session=session)


def faulty_log(path="faulty.jsonl", session="tram"):
    """One error, at step 3."""
    return log(path, PROMPT, FETCH, FALSE_PASS, session=session)


def settings(text):
    Path("tracestore.toml").write_text(text, encoding="utf-8")


def found(*arguments):
    return [(finding["rule"], finding["step"]) for finding in run("check", "--json", *arguments).json["findings"]]
