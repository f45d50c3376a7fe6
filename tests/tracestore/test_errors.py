import errno
import sqlite3

import pytest

from tracestore.errors import storage_failure
from tracestore.util.sql import Fault


@pytest.mark.parametrize(
    ("number", "advice"), [(errno.EDQUOT, "may be full"), (errno.EROFS, "read-only for you"), (errno.EBADF, "audit")]
)
def test_a_failed_write_is_explained_by_its_code_and_not_by_its_words(number, advice):
    assert advice in storage_failure("store", OSError(number, "full permission")).help


@pytest.mark.parametrize(("pragma", "advice"), [("max_page_count", "may be full"), ("query_only", "read-only for you")])
def test_sqlites_code_is_found_inside_another_error(pragma, advice):
    with pytest.raises(sqlite3.Error) as raised:
        sqlite3.connect(":memory:").executescript(f"pragma {pragma} = 1; create table steps (n)")
    wrapper = RuntimeError("cannot write")
    wrapper.__cause__ = raised.value
    assert advice in storage_failure("store", raised.value).help == storage_failure("store", wrapper).help


@pytest.mark.parametrize(
    ("query", "fault"),
    [
        ("select 1 from interrupted", Fault.NO_TABLE),
        ("select [too big]", Fault.NO_COLUMN),
        ("select missing()", Fault.NO_OTHER),
        ("select zeroblob(2e9)", Fault.TOO_BIG),
        ("select 1 from 'a' 'b' 'too big'", Fault.OTHER),
    ],
)
def test_a_name_in_sqlites_complaint_is_not_taken_for_the_complaint(query, fault):
    with pytest.raises(sqlite3.Error) as raised:
        sqlite3.connect(":memory:").execute(query)
    assert Fault.of(raised.value) is fault
