import pytest

from tracestore.sdk import Content
from tracestore.sdk.records import TORN
from tracestore.sdk.tables import find_header, table_records

ROWS = [{"id": "1", "title": "a, b", "verify": "PASS"}, {"id": "2", "verify": "REJECT"}]


def read(text):
    content = Content(text.encode())
    found = list(table_records(content, find_header(content, {"id", "verify"}.__contains__)))
    return [r.value for r in found if r.value], {r.line: r.problem for r in found if r.problem}


@pytest.mark.parametrize(
    "text",
    [
        'id,title,verify\n1,"a, b",PASS\n2,,REJECT',
        "sep=;\r\nid;title;verify\r\n1;a, b;PASS\r\n2;;REJECT\r\n",
        "id\ttitle\tverify\t\n1\ta, b\tPASS\t\n\t\t\t\n2\t\tREJECT\t\n",
        'Checks, April, week 1, draft\n\nid, title, verify\n1, "a, b", PASS\nid,title,verify\n2,,REJECT\n\x1a',
    ],
)
def test_tables_as_people_save_them(text):
    assert read(text) == (ROWS, {})


def test_a_cell_may_span_lines_and_later_rows_keep_their_numbers():
    assert read('id,verify\n1,"a\nb"\n2,x,y\n') == (
        [{"id": "1", "verify": "a\nb"}],
        {4: "3 cells under 2 headings; put quotes around values that hold ','"},
    )


def test_no_column_hides_another():
    assert read("id,a,a,\n1,2,3,4\n")[0] == [{"id": "1", "a": "2", "a_3": "3", "column_4": "4"}]


@pytest.mark.parametrize(
    ("tail", "problem"), [("2,b", TORN), ('2,"b,PASS\n3,c,PASS\n', "never closed"), ("Exported today\n", "remark")]
)
def test_what_is_not_a_whole_row_is_reported(tail, problem):
    rows, problems = read("id,title,verify\n1,a,PASS\n" + tail)
    assert len(rows) == 1
    assert problem in problems[3]


@pytest.mark.parametrize("data", [b'{"id": 1, "verify": 2}\n', b"one column\nonly\n", b"a,b\0\n", b""])
def test_other_files_have_no_header(data):
    assert find_header(Content(data)) is None
