"""A stream reads and writes the cells that a table does."""

import gzip
from threading import Event

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from likewise import InputError
from likewise.files.appender import Appender
from likewise.table.opening import Hints, open_sheet
from likewise.table.record_stream import open_stream
from likewise.table.writing import write_table

PLAIN = 'name,mass,kind\nZoë,1.50,a\n"Bo,\njr",00501,b\n"say ""hi""",NA,a\n'
FORMS = {
    "plain": PLAIN.encode(),
    "utf-16": PLAIN.encode("utf-16"),
    "late accent": PLAIN.replace("kind\n", "kind\n" + "Al,2,b\n" * 6000).encode("cp1252"),
    "two gzip members": gzip.compress(PLAIN[:20].encode()) + gzip.compress(PLAIN[20:].encode()),
    "title and cr": ("Birds\n\n" + PLAIN).replace("\n", "\r").encode(),
    "padded quotes": b'name, "kind"\n "Bo, jr" ,a\n"Al", "b"\n',
    "row names": b"mass,kind\nr1,1.5,2\nr2,2.5,1\nr3,0.5,1\n",
    "quotes as text": b'name\tkind\n"Yes" she said\ta\n"No\tb\n"Maybe"\ta\n',
    "bars": b"name|kind\nAl|a\nBo, jr|b\n",
    "two stray quotes": b'name\tkind\n"Cut\ta\n' + b"Al\tb\n" * 9 + b'12"\ta\n',
    "json lines": b'{"name": "Al", "kind": "a"}\n\n{"name": "Bo", "kind": "b"}',
}


def streamed(path, data):
    path.write_bytes(data)
    return [record for batch in open_stream(path, Hints("kind"), Event()).batches for record in batch]


@pytest.mark.parametrize("form", FORMS)
def test_a_stream_has_the_cells_of_the_table(tmp_path, form):
    records = streamed(tmp_path / "t.txt", FORMS[form])
    assert [one.values for one in records] == open_sheet(tmp_path / "t.txt", wanted="kind").cells.to_dict("records")


def test_only_the_malformed_lines_are_passed_over(tmp_path):
    records = streamed(tmp_path / "t.csv", b'x,kind\n1,a\n"open,b\n3,a\n"4",b\n5,a,7\n6,b\n"open')
    assert [one.line for one in records if one.error] == [3, 6, 8]
    assert [one.values["x"] for one in records if not one.error] == ["1", "3", "4", "6"]


def test_another_separator_is_named(tmp_path):
    with pytest.raises(InputError, match="--sep space"):
        streamed(tmp_path / "t.txt", b"x kind\n1 a\n2 b\n")


def test_totals_and_rows_that_a_stray_quote_would_join_are_named(tmp_path):
    data = b'name,x,kind\n"Cut,1,a\n' + b"Al,2,b\n" * 8 + b'12",3,a\nTotal,20,\nSource: a survey\n'
    records = streamed(tmp_path / "t.csv", data)
    assert [one.line for one in records if one.error] == [2, 12, 13]
    assert [one.values["name"] for one in records if not one.error] == ["Al"] * 8 + ['12"']


@given(rows=st.lists(st.tuples(*[st.text(',;\t"\r\n a', max_size=4)] * 2), min_size=1, max_size=4))
def test_rows_appended_one_by_one_give_the_tables_bytes(tmp_path_factory, rows):
    folder, frame = tmp_path_factory.mktemp("rows"), pd.DataFrame(rows, columns=["a", "b"], dtype="str")
    appender = Appender(names=["a", "b"])
    for row in frame.to_dict("records"):
        appender.append(folder / "stream.csv", [row])
    write_table(frame, folder / "table.csv")
    assert (folder / "stream.csv").read_bytes() == (folder / "table.csv").read_bytes()
    assert appender.wrote(folder / "table.csv")
