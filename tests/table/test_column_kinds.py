"""The checks that every `ColumnKind` must pass. A new kind needs a column in the `tickets` table.

Pictures cannot be written as text, and have their own tests.
"""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from tables import as_text, tickets

from likewise.files.codec import decode, encode
from likewise.table.columns import Categories, Kind, Sets
from likewise.table.kinds import KINDS, Field
from likewise.table.kinds.formats import NumberFormat
from likewise.table.schema import Schema
from likewise.table.table import load_table

ROWS = 120


def array_of(column):
    if isinstance(column, Sets):
        return column.members
    return column.codes if isinstance(column, Categories) else column.values


def dense(column):
    return column.members.toarray() if isinstance(column, Sets) else array_of(column)


def strings_of(column):
    return [None if code < 0 else column.strings.texts[code].as_py() for code in column.strings.codes]


@pytest.fixture(params=[(kind, typed) for kind in KINDS if kind is not Kind.IMAGE for typed in (True, False)], ids=str)
def fitted(request):
    """The cells of a column of each kind, typed or as text, with every tenth empty; their schema; and a reader."""
    kind, typed = request.param
    table = tickets(ROWS).dropna().reset_index(drop=True)
    name = next(field.name for field in Schema.fit(table).fields if field.kind is kind)
    cells = (table if typed else as_text(table).astype("str"))[[name]]
    cells = cells.where(np.arange(len(cells))[:, None] % 10 > 0)
    schema = Schema.fit(cells, typed=typed)
    assert schema[name].kind is kind
    return cells, schema, lambda rows, by=schema: by.read(rows, typed=typed)[0], typed


def test_every_kind_of_evidence_is_registered():
    assert set(KINDS) == set(Kind) - {Kind.ID, Kind.IGNORED}


def test_asking_for_the_kind_changes_nothing(fitted):
    cells, schema, _, typed = fitted
    assert Schema.fit(cells, typed=typed, kinds={field.name: field.kind for field in schema.fields}) == schema


def test_empty_cells_are_empty(fitted):
    cells, schema, read, typed = fitted
    assert read(cells).empty.tolist() == cells.iloc[:, 0].isna().tolist()
    assert schema.truly_empty(cells, cells.columns[0], typed=typed).tolist() == cells.iloc[:, 0].isna().tolist()


def test_a_stored_field_reads_a_row_alone_as_among_others(fitted):
    cells, schema, read, _ = fitted
    stored, whole = decode(Schema, json.loads(json.dumps(encode(schema)))), pickle.loads(pickle.dumps(read(cells)))
    for row in range(12):
        np.testing.assert_array_equal(dense(read(cells[row : row + 1], stored)), dense(whole.take(np.array([row]))))


def test_formatted_values_are_read_back(fitted):
    cells, schema, read, _ = fitted
    written = schema.fields[0].cells(array_of(read(cells)), cells.iloc[:, 0])
    assert written.dtype == cells.iloc[:, 0].dtype
    np.testing.assert_array_equal(dense(read(written.to_frame())), dense(read(cells)))


def test_masking_takes_only_from_the_rows_of_the_mask(fitted):
    cells, _, read, _ = fitted
    column, rows = read(cells), np.arange(len(cells)) % 3 == 0
    levels = dense(column).argmax(axis=1) if isinstance(column, Sets) else np.zeros(len(cells), int)
    masked = column.masked(rows, levels)
    np.testing.assert_array_equal(dense(masked)[~rows], dense(column)[~rows])
    if isinstance(column, Sets):
        expected = dense(column)
        expected[rows, levels[rows]] = 0
        np.testing.assert_array_equal(dense(masked), expected)
    else:
        assert masked.empty[rows].all()


def test_copies_of_a_row_aggregate_to_that_row(fitted):
    cells, _, read, _ = fitted
    column, groups = read(cells), np.tile(np.arange(len(cells)), 3)
    np.testing.assert_array_equal(dense(column.take(groups).aggregated(groups, len(cells))), dense(column))
    assert column.take(np.array([1, 1])).is_constant and not column.is_constant


def test_a_description_fits_its_width(fitted):
    cells, schema, read, _ = fitted
    [field] = schema.fields
    assert 0 < len(field.column_kind.describe(field, read(cells), 30)) <= 30


def test_text_keeps_its_strings():
    cells = pd.DataFrame({"who": list("abacb"), "note": ["Late, again!", None, "Not late", None, "Fine."]})
    [_, column] = load_table(cells, kinds={"note": "text"}).columns
    assert strings_of(column) == ["Late, again!", None, "Not late", None, "Fine."]
    assert strings_of(column.take(np.array([4, 1, 0]))) == ["Fine.", None, "Late, again!"]
    [by_id] = load_table(cells, id="who", kinds={"note": "text"}).columns
    assert strings_of(by_id) == ["Late, again!\nNot late", "Fine.", None]


def test_levels_and_intervals_in_words():
    price, day = Field("Price", Kind.NUMBER, number=NumberFormat(prefix="$")), Field("Day", Kind.DATE)
    assert [price.describe_interval(*ends) for ends in ((None, 2), (2, 3.5), (3.5, None), (None, None))] == [
        "Price up to $2",
        "Price between $2 and $3.5",
        "Price over $3.5",
        "a value of Price",
    ]
    assert day.describe_interval(1, None) == "Day after 1970-01-02"
    assert Field("Island", Kind.CATEGORY, levels=("Dream",)).describe_level(0) == "Island = Dream"
    assert Field("Message", Kind.TEXT, levels=("refund",)).describe_level(0) == '"refund" in Message'
