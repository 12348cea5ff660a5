"""Frames, Parquet and JSON Lines keep their types."""

import datetime
import json
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from polars.testing import assert_frame_equal

from likewise import InputError
from likewise.table.opening import open_sheet
from likewise.table.writing import write_table

ARROW = pa.table(
    {
        "whole": pa.array([2**60 + 1, None], pa.int64()),
        "small": pa.array([None, 7], pa.uint8()),
        "flag": [True, None],
        "single": pa.array([0.1, None], pa.float32()),
        "text": ["", None],
        "day": [datetime.date(2024, 2, 1), None],
        "moment": pa.array([0, None], pa.timestamp("ms", "Europe/Paris")),
        "money": [Decimal("1.50"), None],
        "tags": [["a", "b"], None],
        "counts": [[1, None], []],
        "vector": pa.array([[1, 2], [3, 4]], pa.list_(pa.float32(), 2)),
        "record": [{"a": 1}, None],
        "kind": pa.array(["x", "y"]).dictionary_encode(),
    }
)


@pytest.mark.parametrize(
    "columns",
    [
        pd.RangeIndex(3),
        pd.Index(["a", 1, "1"], name="what"),
        pd.Index(["a", "a", ""]),
        pd.MultiIndex.from_tuples([("a", 1), ("a", 2), ("b", 1)], names=["x", "y"]),
    ],
)
def test_a_pandas_frame_comes_back_as_it_came(columns):
    frame = pd.DataFrame({0: pd.array([1, None], "Int8"), 1: pd.Categorical(["x", "y"]), 2: [np.ones(2), [1]]})
    frame = frame.set_axis(columns, axis=1).set_axis(["r", "r"])
    sheet = open_sheet(frame)
    assert sheet.cells.columns.is_unique
    assert all(isinstance(name, str) for name in sheet.cells.columns)
    pd.testing.assert_frame_equal(sheet.native(sheet.cells), frame)
    assert sheet.native(sheet.cells.assign(new=5)).iloc[0, 3] == 5
    assert frame.columns.equals(columns)


def test_a_polars_frame_comes_back_as_it_came():
    frame = pl.from_arrow(ARROW).with_columns(grade=pl.Series(["b", None], dtype=pl.Enum(["a", "b"])))
    sheet = open_sheet(frame)
    assert_frame_equal(sheet.native(sheet.cells.assign(new=0.5)), frame.with_columns(new=0.5))


def test_parquet_comes_back_as_it_came(tmp_path):
    pq.write_table(ARROW, tmp_path / "in.parquet")
    sheet = open_sheet(tmp_path / "in.parquet")
    write_table(sheet.cells, tmp_path / "out.parquet", sheet, whole=True)
    assert pq.read_table(tmp_path / "out.parquet").equals(pq.read_table(tmp_path / "in.parquet"))


def test_typed_values_as_text(tmp_path):
    sheet = open_sheet(pl.from_arrow(ARROW))
    write_table(sheet.cells, tmp_path / "out.csv", sheet)
    assert (tmp_path / "out.csv").read_text().splitlines()[1:] == [
        '1152921504606846977,,True,0.1,,2024-02-01,1970-01-01 01:00:00+01:00,1.50,a|b,"[1, null]",'
        '"[1.0, 2.0]","{""a"": 1}",x',
        ',7,,,,,,,,,"[3.0, 4.0]",,y',
    ]
    for ending in ("xlsx", "jsonl"):
        write_table(sheet.cells, tmp_path / f"out.{ending}", sheet)
        first = open_sheet(tmp_path / f"out.{ending}").cells.iloc[0]
        assert [str(first[name]) for name in ("whole", "single", "day")] == [str(2**60 + 1), "0.1", "2024-02-01"]


def test_an_index_stored_in_parquet_is_a_column_and_an_index_again(tmp_path):
    frame = pd.DataFrame({"n": pd.array([1, None], "Int64")}, pd.Index(["a", "b"], name="key"))
    frame.to_parquet(tmp_path / "in.parquet")
    sheet = open_sheet(tmp_path / "in.parquet")
    assert sheet.cells["key"].tolist() == ["a", "b"]
    write_table(sheet.cells.assign(new=0.5), tmp_path / "out.parquet", sheet, whole=True)
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "out.parquet"), frame.assign(new=0.5))


def test_a_folder_of_parquet_parts(tmp_path):
    (tmp_path / "year=2024").mkdir()
    (tmp_path / "_SUCCESS").touch()
    for part, label in ((10, "a"), (2, None)):
        pq.write_table(pa.table({"n": [part], "y": [label]}), tmp_path / "year=2024" / f"part.{part}.parquet")
    cells = open_sheet(tmp_path).cells.fillna("")
    assert cells.to_dict("list") == {"n": [2, 10], "y": ["", "a"], "year": [2024, 2024]}


def test_json_lines_come_back_as_they_came(tmp_path):
    rows = [
        {"n": 1, "big": 2**70, "x": 1, "zip": "00501", "tags": ["a"], "more": {"k": None}, "ok": True},
        {"n": None, "big": 1, "x": 2.5, "zip": "é", "tags": [], "more": None, "ok": None},
    ]
    text = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
    (tmp_path / "in.jsonl").write_bytes(text.encode())
    sheet = open_sheet(tmp_path / "in.jsonl")
    write_table(sheet.cells, tmp_path / "out.jsonl", sheet, whole=True)
    assert (tmp_path / "out.jsonl").read_bytes() == text.encode()


def test_whole_labels_stay_whole_beside_a_frame_that_has_none():
    cells = open_sheet([pd.DataFrame({"x": [1.5], "y": [2]}), pd.DataFrame({"x": [2.5]}, [7])], wanted="y").cells
    pd.testing.assert_frame_equal(cells, pd.DataFrame({"x": [1.5, 2.5], "y": pd.array([2, None], "Int64")}, [0, 7]))


@pytest.mark.parametrize(
    ("source", "message"), [(np.ones((2, 2)), "not ndarray"), ([], "No table"), (pd.DataFrame({"a": []}), "no rows")]
)
def test_what_is_no_table(source, message):
    with pytest.raises(InputError, match=message):
        open_sheet(source)
