import pytest

from tracestore.errors import TracestoreError
from tracestore.sdk import Content
from tracestore.util.content import HEAD_BYTES, decode_line, text_of_file

TEXT = "id,title\n1,図書館が四月に移転します\n2,表\n"


def text_of(data):
    one_byte_at_a_time = Content(lambda: [data[:4], *(bytes([byte]) for byte in data[4:])])
    assert list(one_byte_at_a_time.lines()) == list(Content(data).lines())
    return text_of_file(data, "a.txt")


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp932", "euc_jp"]
)
def test_every_encoding_gives_the_same_lines(encoding):
    assert text_of(TEXT.encode(encoding)) == TEXT


def test_carriage_returns_alone_end_lines():
    assert text_of(TEXT.replace("\n", "\r").encode()) == TEXT


@pytest.mark.parametrize("row", ["1,済", "4,○", "5,AI化", "6,日本", "7,①髙"])
def test_a_word_of_shift_jis_is_enough(row):
    assert text_of(f"id,title\n{row}\n".encode("cp932")) == f"id,title\n{row}\n"


@pytest.mark.parametrize("encoding", ["utf-8", "cp932", "euc_jp", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("shift", ["", "x", "xx"])
def test_a_character_may_lie_across_the_end_of_the_head(encoding, shift):
    text = '{"text": "' + shift + "図書館の移転。 " * (HEAD_BYTES // 10) + '"}'
    assert b"".join(Content(text.encode(encoding)).lines()).decode() == text


@pytest.mark.parametrize("symbol", "━═█±")
def test_utf8_full_of_symbols_is_utf8(symbol):
    assert Content(f'{{"kind": "tool", "tool": "bash", "output": "{symbol * 400}"}}\n'.encode()).encoding == "utf-8"


@pytest.mark.parametrize(("encoding", "wide"), [("utf-16", "utf-16"), ("utf-16-be", "utf-16-be"), ("cp932", None)])
def test_wide_encoding(encoding, wide):
    assert Content(TEXT.encode(encoding)).wide_encoding == wide


def test_what_does_not_decode_in_a_named_encoding_is_reported():
    good, bad = map(decode_line, Content("한국\n".encode("euc_kr") + b"\xff\xff", encoding="euc_kr").lines())
    assert good == ("한국", None) and "--encoding" in bad[1]


def test_a_damaged_byte_spoils_only_itself():
    text, warning = decode_line("図書館".encode() + b"\xff")
    assert text == "図書館\ufffd"
    assert "U+FFFD" in warning


@pytest.mark.parametrize("text", ["The ferry leaves at noon", "it’s ready → go", "市は四月から新しい図書館を開く。"])
@pytest.mark.parametrize("damage", [b'\xff"}\n', b'\x80 "}\n', "図".encode()[:2]], ids=["ff", "80", "torn"])
@pytest.mark.parametrize("shift", ["", "x"])
def test_damaged_utf8_is_still_utf8(text, damage, shift):
    line = f'{{"tracestore": 1, "session": "s{shift}", "kind": "prompt", "text": "{text}'.encode()
    assert Content(line + b'"}\n' + line + shift.encode() + damage).encoding == "utf-8"


def test_a_saved_file_may_end_in_its_only_japanese_word():
    assert text_of_file("id,title\n1,済".encode("cp932"), "a.csv") == "id,title\n1,済"


def test_a_saved_file_that_is_no_text_is_refused_with_its_line():
    with pytest.raises(TracestoreError, match=r"a\.toml:2: this is not text in UTF-8"):
        text_of_file(b'[tools]\nverify = "caf\xe9"\n', "a.toml")
