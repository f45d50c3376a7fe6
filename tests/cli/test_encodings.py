import json
from pathlib import Path

import pytest
from harness import run

import tracestore

KOREAN, CHINESE = "한국어 뉴스", "中文新闻"


def log(encoding, *texts, path="log.jsonl"):
    rows = ({"tracestore": 1, "session": f"s{n}", "kind": "prompt", "text": text} for n, text in enumerate(texts))
    lines = (json.dumps(row, ensure_ascii=False).replace("🚋", "\\ud83d\\ude8b") + "\n" for row in rows)
    Path(path).write_bytes("".join(lines).encode(encoding))
    return path


def prompts(*options):
    return [row["input"] for row in run("sql", "select input from steps order by session", "--json", *options).json]


@pytest.mark.parametrize(("encoding", "name"), [("cp932", "Shift_JIS"), ("euc_jp", "EUC-JP"), ("utf-16", "UTF-16")])
def test_the_summary_names_a_detected_encoding(encoding, name):
    assert f"(native; {name})" in run("ingest", log(encoding, "図書館の移転")).out
    assert prompts() == ["図書館の移転"]


def test_nothing_is_said_of_utf8():
    ran = run("ingest", log("utf-8", "図書館の移転"))
    assert "(native)" in ran.out and ran.err == ""


@pytest.mark.parametrize(("encoding", "text"), [("euc_kr", KOREAN), ("gbk", CHINESE), ("cp1252", "café au lait")])
def test_another_encoding_is_never_misread_without_a_word(encoding, text):
    path = log(encoding, text)
    assert all("--encoding" in run(command, path).err for command in ("ingest", "check", "show"))
    with pytest.warns(UserWarning, match="--encoding"):
        tracestore.load(path)
    named = run("show", path, "--encoding", encoding)
    assert text in named.out and named.err == ""


def test_naming_the_encoding_corrects_the_steps_and_holds_from_then_on():
    run("ingest", log("euc_kr", KOREAN))
    assert run("ingest", "log.jsonl", "--encoding", "EUC-KR", "--json").json["sources"][0]["encoding"] == "euc_kr"
    assert prompts() == [KOREAN]
    assert run("ingest", log("euc_kr", KOREAN, "서울")).err == ""
    assert run("rebuild", "--reread").status == run("push", "other").status == 0
    assert prompts() == prompts("--store", "other") == [KOREAN, "서울"]


@pytest.mark.parametrize("encoding", ["gbk", "utf-16"])
@pytest.mark.parametrize("redact", [[], ["--redact"]])
def test_a_named_encoding_outlasts_redacting_and_forgetting(encoding, redact):
    run("ingest", log(encoding, "北京", CHINESE + "🚋"), "--encoding", encoding, *redact)
    assert run("forget", "s0", "-y").status == run("rebuild", "--reread").status == run("push", "other").status == 0
    assert prompts() == prompts("--store", "other") == [CHINESE + "🚋"]


@pytest.mark.parametrize(("name", "said"), [("euc-kor", "did you mean `euc-kr`"), ("hex", "no encoding `hex`")])
def test_a_wrong_name_is_refused(name, said):
    ran = run("ingest", log("utf-8", "a"), "--encoding", name)
    assert ran.status == 2 and said in ran.err
