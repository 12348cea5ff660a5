"""Vectors: lists of numbers that all have one length, such as embeddings."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from likewise.arrays import Array
from likewise.errors import InputError
from likewise.table import lists
from likewise.table.columns import Kind, Vectors
from likewise.table.distinct import Storage, as_mask, sample
from likewise.table.kinds.base import ColumnKind, Field, Typed
from likewise.table.kinds.set import list_separator
from likewise.table.raw_column import RawColumn
from likewise.words import counted, shortened


class VectorKind(ColumnKind[lists.Lists, Vectors]):
    plural = "vectors"
    is_scalar = False

    def detect(self, raw: RawColumn, asked: bool) -> Typed | None:
        separator = list_separator(raw, asked, default=" ")
        unordered = raw.storage is Storage.LISTS and isinstance(raw.cells.dropna().head(1).squeeze(), set | frozenset)
        if not asked and (unordered or not separator):
            return None
        values = raw.split(separator)
        if (by_list := _matrix(values.lists)) is None:
            if not asked:
                return None
            raise InputError(
                f"Column '{raw.name}' is no vector: its cells are not lists of numbers that all have one length."
            )
        field = Field(raw.name, Kind.VECTOR, separator=separator, length=by_list.shape[1])
        # Whole numbers joined by bars, or alone in their lists, name things.
        is_vector = asked or (separator == lists.BRACKETS and field.length > 1) or (by_list % 1 > 0).any()
        return (field, _vectors(field, values.of_row, by_list)) if is_vector else None

    def parse(self, field: Field, raw: RawColumn) -> lists.Lists:
        return raw.split(field.separator)

    def encode(self, field: Field, values: lists.Lists) -> Vectors:
        if (by_list := _matrix(values.lists, field.length)) is None:
            raise InputError(f"Every cell of column '{field.name}' must be a list of {field.length} numbers, or empty.")
        return _vectors(field, values.of_row, by_list)

    def format(self, field: Field, values: Array, like: pd.Series) -> pd.Series:
        return lists.list_cells([row[~np.isnan(row)].tolist() for row in values], field.separator, like)

    def describe(self, field: Field, column: Vectors, width: int) -> str:
        return f"{counted(field.length, 'number')} a row"

    def show_cell(self, field: Field, text: str) -> list[str]:
        return [shortened(text)]


def _vectors(field: Field, of_row: Array, by_list: Array) -> Vectors:
    if len(of_row) == len(by_list) and (of_row == np.arange(len(of_row))).all():
        return Vectors(field.name, by_list)
    return Vectors(field.name, np.vstack([by_list, np.full(field.length, np.nan, np.float32)])[of_row])


def _matrix(held: pa.Array, length: int | None = None) -> Array | None:
    """Lists of numbers that all have one length as a matrix, or else None. An empty list is a row of NaN."""
    items, lengths = pc.list_flatten(held), lists.lengths(held)
    if pa.types.is_large_string(items.type):
        items = pc.utf8_trim_whitespace(items)
        lengths = (
            np.where((lengths == 1) & (length != 1), 0, lengths) if as_mask(pc.equal(items, "")).any() else lengths
        )
        items = items.filter(pc.not_equal(items, ""))
    elif len(items) and (not pa.types.is_primitive(items.type) or pa.types.is_temporal(items.type)):
        return None
    filled = lengths > 0
    length = length or int(lengths.max(initial=0))
    if not length or (lengths[filled] != length).any() or len(items) != lengths.sum():
        return None
    try:
        sample(items).cast(pa.float32(), safe=False)
        numbers = np.asarray(items.cast(pa.float32(), safe=False)).reshape(-1, length)
    except pa.ArrowInvalid:
        return None
    usable = np.isfinite(numbers).all(axis=1)
    if filled.all() and usable.all():
        return numbers
    matrix = np.full((len(held), length), np.nan, np.float32)
    matrix[np.flatnonzero(filled)[usable]] = numbers[usable]
    return matrix


KIND = VectorKind()
