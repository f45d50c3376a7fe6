from pathlib import Path

import pytest

from tracestore.errors import TracestoreError
from tracestore.replay.compare.sheet import read_sheet
from tracestore.replay.compare.values import as_figure, key_of, label_of


def sheet_of(text, encoding="utf-8"):
    Path("s.csv").write_bytes(text.encode(encoding))
    return read_sheet("s.csv")


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("item,arm,score,duplicates\n記事1,A,1,0.5\n記事1,B,0", "utf-8"),
        ("採点表,,,\r\n\r\n項目,群,スコア,重複\r\n記事1,A,○,０．５\r\n記事1,B,×,－\r\n合計,,1,0.5\r\n", "cp932"),
        ("Item;Arm;Score;Duplicates;Notes\n記事1;A;TRUE;0,5;fine\n;;;;\n記事1;B;FALSE;;1\n", "utf-8-sig"),
        ("item\tarm\tscore\tduplicates\n記事1\tA\t正解\t50%\n記事1\tB\t不正解\tn/a\n", "utf-16"),
    ],
)
def test_a_sheet_reads_the_same_however_it_was_saved(text, encoding):
    assert [row[1:] for row in sheet_of(text, encoding).rows] == [
        ("記事1", "A", {"score": 1, "duplicates": 0.5}),
        ("記事1", "B", {"score": 0}),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("item,arm,score\nn1,A,1\nn1,B,△\n", "s.csv:3: `△` under `score`"),
        ('item,arm,words\nn1,A,900\nn1,B,"1,234"\n', "s.csv:3: `1,234` under `words`"),
        ("item,arm,score\nn1,A,1\n,B,0\n", "s.csv:3: this row has no `item`"),
        ("item,arm,score\nn1,,1\n", "s.csv:2: this row has no `arm`"),
        ('item,arm,score\nn1,A,1\n"n2,A,1\n', "never closed"),
        ("item,arm,score,score\nn1,A,1,0\n", "mean the same"),
        ("name,arm,score\nn1,A,1\n", "no heading `item`"),
        ("item,arm,score\n", "no rows"),
        ("PK\x03\x04", "workbook"),
    ],
)
def test_what_cannot_be_read_is_named(text, message):
    with pytest.raises(TracestoreError, match=message):
        sheet_of(text)


def test_a_lone_cell_is_an_item_only_if_it_looks_like_one():
    sheet = sheet_of("item,arm,score,who\nnews-1,A,1,me\nnews-51,,,\nchecked on Monday\n")
    assert [row.item for row in sheet.rows] == ["news-1", "news-51"]
    assert ["remark" in sheet.warnings[0], "`who` holds text" in sheet.warnings[1]] == [True, True]


def test_names_that_a_spreadsheet_changed_still_find_their_task():
    sheet = sheet_of("item,arm\n7,A\nNEWS-1,A\n1,A\n")
    assert [key for key, _ in sheet.keyed(["007", "news-1", "01", "001"])] == ["007", "news-1", "1"]


def test_the_type_of_a_value_does_not_matter():
    values = [1, 1.0, "1", "1.0", "１", True, "true"]
    assert {as_figure(value) for value in values} == {1}
    assert {key_of(label_of(value)) for value in values} == {"1"}
    assert key_of("1.10") != key_of("1.1")
    assert label_of("x" * 99 + "a") != label_of("x" * 99 + "b")
