import pytest

from tracestore.sdk import Content
from tracestore.util.content import decode_line

TEXT = "id,title\n1,図書館の移転\n2,表\n"


def text_of(data):
    one_byte_at_a_time = Content(lambda: [data[:4], *(bytes([byte]) for byte in data[4:])])
    assert list(one_byte_at_a_time.lines()) == list(Content(data).lines())
    return "\n".join(decode_line(line)[0] for line in Content(data).lines())


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp932", "euc_jp"]
)
def test_every_encoding_gives_the_same_lines(encoding):
    assert text_of(TEXT.encode(encoding)) == TEXT


def test_carriage_returns_alone_end_lines():
    assert text_of(TEXT.replace("\n", "\r").encode()) == TEXT


@pytest.mark.parametrize("line", ["1,済", "2,ｶﾅ", "3,ﾆｭｰｽ", "4,○", "5,AI化", "6,日本"])
def test_a_short_shift_jis_line_is_read_by_itself(line):
    assert decode_line(line.encode("cp932")) == (line, None)


def test_lines_that_cannot_tell_follow_their_file():
    # Alone, the first would be Windows-1252 and the second valid UTF-8.
    text = TEXT + "3,ｱ\n4,ﾃｽ\n"
    assert text_of(text.encode("cp932")) == text


def test_utf8_appended_to_shift_jis_is_read_too():
    assert text_of(TEXT.encode("cp932") + "3,花火".encode()) == TEXT + "3,花火"


@pytest.mark.parametrize("line", ["café au lait", "résumés", "it’s “new”", "École", "£5 at 25°"])
def test_western_text_is_not_taken_for_japanese(line):
    text, warning = decode_line(line.encode("cp1252"))
    assert text == line
    assert "Windows-1252" in warning


def test_a_damaged_byte_spoils_only_itself():
    text, warning = decode_line("図書館".encode() + b"\xff")
    assert text == "図書館\ufffd"
    assert "U+FFFD" in warning
