"""`--redact` and exports share one masker. Whatever an export hides, a redacted store does not hold."""

import csv
import io
import json
import re
from pathlib import Path

import pytest
from harness import run
from hypothesis import given, settings
from hypothesis import strategies as st
from logs import stored_bytes

from tracestore.secrets import mask_bytes, mask_value

NAMES = ["Cookie", "token", "パスワード", "APIキー", "x-api-key", "Authorization", "db.password", "client_secret"]
MARK = "Zq7"
texts = st.text("ab \"'\\\n/&表$", max_size=5).map(lambda text: f"{text}{MARK}{text}")
secrets = st.one_of(texts, st.just(7710771), st.lists(texts, min_size=1, max_size=2))
leaves = st.one_of(
    st.dictionaries(st.sampled_from([*NAMES, "note", "max_tokens"]), secrets, max_size=3),
    st.builds(lambda name, value: {"name": name, "value": value}, st.sampled_from([*NAMES, "Accept"]), texts),
    st.sampled_from([f"https://me:{MARK}pass@db.example/x", f"https://a.example/?q=1&key={MARK}12345", "plain"]),
)
values = st.recursive(leaves, lambda inner: st.one_of(st.lists(inner, max_size=2), inner.map(json.dumps)), max_leaves=3)
SPELLINGS = [
    json.dumps,
    lambda value: json.dumps(value, ensure_ascii=False, indent=1),
    lambda value: json.dumps(value, separators=(",", ":")).replace("/", "\\/").replace("&", "\\u0026"),
]


def still_shown(value):
    return len(re.findall(f"{MARK}|7710771", json.dumps(value)))


@settings(max_examples=80)
@given(values, st.sampled_from(SPELLINGS))
def test_bytes_and_values_are_masked_alike(value, spell):
    data = spell([value]).encode()
    masked = mask_bytes(data)
    assert len(masked) == len(data)
    assert still_shown(json.loads(masked)) == still_shown(mask_value([value]))


@pytest.mark.parametrize(("separator", "encoding"), [(",", "utf-8-sig"), ("\t", "utf-16"), (";", "cp932")])
def test_a_tables_secret_columns_are_not_stored(store, separator, encoding):
    table = io.StringIO()
    csv.writer(table, delimiter=separator).writerows(
        [
            ["id", "パスワード", "verify", "title", "API Key", "details"],
            [
                "a",
                f'{MARK} "x"{separator}\n表',
                "PASS",
                "港のフェリーが再開しました",
                MARK,
                json.dumps({"token": MARK}),
            ],
            ["b", "", "REJECT", "図書館の開館時間について", f"{MARK}{MARK}", ""],
        ]
    )
    Path("items.csv").write_bytes(table.getvalue().encode(encoding))
    assert run("ingest", "--redact", "items.csv").status == 0
    assert MARK.encode() not in b"".join(block for *_, content in store.read.evidence() for block in content.blocks())
    assert store.read.table("select title from sessions order by name")[1] == [
        ("港のフェリーが再開しました",),
        ("図書館の開館時間について",),
    ]


def test_a_text_that_was_cut_inside_a_secret_stays_json(store):
    cut = json.dumps({"token": MARK * 4})[:-4]
    Path("run.jsonl").write_text(json.dumps({"session": "s", "tool": "http", "output": cut, "input": "kept"}) + "\n")
    run("ingest", "--redact", "run.jsonl")
    assert store.read.table("select input from steps")[1] == [("kept",)]
    assert (MARK * 2).encode() not in stored_bytes(store)


def test_an_attribute_in_protobuf_keeps_its_length():
    assert mask_bytes(b"\n\x07api_key\x12\x05\n\x03abc\n\x04name") == b"\n\x07api_key\x12\x05\n\x03***\n\x04name"


@pytest.mark.parametrize("spell", SPELLINGS)
@pytest.mark.parametrize(
    ("command", "masked"),
    [
        ('curl -H "Cookie: sid=Zq7; b=Zq7" x', 'curl -H "Cookie: ********" x'),
        ("curl -H 'Authorization: token Zq7abcd' x", "curl -H 'Authorization: token ********' x"),
        ('curl -H "Authorization: Zq7abcd" x', 'curl -H "Authorization: ********" x'),
        ('wget --header="PRIVATE-TOKEN: Zq7abcd" x', 'wget --header="PRIVATE-TOKEN: ********" x'),
        ('curl -s \\\n -b "sid=Zq7" -u me:Zq7 x', 'curl -s \\\n -b "********" -u me:******** x'),
        (
            "< set-cookie: sid=Zq7\n> Authorization: Bearer Zq7abcd",
            "< set-cookie: ********\n> Authorization: Bearer ********",
        ),
        ('curl -H "Authorization: Bearer $TOKEN" -H "Accept: text/plain" x && docker run -u 1000:1000 y', None),
        ("Cookie: a biscuit. Authorization: token required.", None),
    ],
)
def test_credentials_in_a_request_are_masked(command, masked, spell):
    assert mask_value(command) == (masked or command)
    data = spell([command]).encode()
    assert len(mask_bytes(data)) == len(data)
    assert re.sub(r"\*+", "********", json.loads(mask_bytes(data))[0]) == (masked or command)
