"""A column as its distinct texts, whatever its dtype, so that each value is looked at once."""

import datetime
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from likewise.arrays import Array
from likewise.files.cell_text import LISTS, one_array

# Enough values to rule a kind out; whatever a sample suggests is then checked on the whole column.
SAMPLE = 256
# Steps of the golden ratio spread evenly, and fall in with no period of the rows.
_SPOTS = np.arange(SAMPLE) * (5**0.5 - 1) / 2 % 1


class Storage(Enum):
    """How a frame holds a column."""

    NUMBERS = auto()
    DATES = auto()
    CATEGORIES = auto()
    LISTS = auto()
    RECORDS = auto()
    STRINGS = auto()
    MIXED = auto()


_OBJECTS = {
    **dict.fromkeys(("floating", "integer", "mixed-integer-float", "decimal"), Storage.NUMBERS),
    **dict.fromkeys(("datetime", "datetime64", "date"), Storage.DATES),
    **dict.fromkeys(("string", "empty"), Storage.STRINGS),
    "boolean": Storage.CATEGORIES,
}


def storage_of(cells: pd.Series) -> Storage:
    """What the dtype says, or for a column of objects what the objects are."""
    dtype = cells.dtype
    if dtype.kind in "fium":
        return Storage.NUMBERS
    if dtype.kind == "M" or isinstance(dtype, pd.PeriodDtype):
        return Storage.DATES
    if dtype.kind == "b" or isinstance(dtype, pd.CategoricalDtype):
        return Storage.CATEGORIES
    if _holds_strings(cells):
        return Storage.STRINGS
    if isinstance(dtype, pd.ArrowDtype):
        return _arrow_storage(dtype.pyarrow_dtype)
    filled = cells.dropna()
    if known := _OBJECTS.get(pd.api.types.infer_dtype(filled)):
        return known
    types = set(map(type, filled))
    if any(issubclass(held, dict) for held in types):
        return Storage.RECORDS
    return Storage.LISTS if any(issubclass(held, LISTS) for held in types) else Storage.MIXED


def _arrow_storage(held: pa.DataType) -> Storage:
    if pa.types.is_decimal(held):
        return Storage.NUMBERS
    if pa.types.is_struct(held) or pa.types.is_map(held):
        return Storage.RECORDS
    return Storage.LISTS if pa.types.is_nested(held) else Storage.CATEGORIES


def _holds_strings(cells: pd.Series) -> bool:
    return isinstance(cells.dtype, pd.StringDtype | pd.ArrowDtype) and cells.dtype.type is str


def as_arrow(cells: pd.Series) -> pa.Array:
    """The cells as one Arrow array."""
    return one_array(pa.array(cells.array if _holds_strings(cells) else cells, from_pandas=True))


def strings(values: Any) -> pa.Array:
    """Python strings as an Arrow array."""
    return pa.array(values, pa.large_string())


def flags(answers: pa.Array) -> Array:
    """Arrow's answers as a NumPy mask; no answer is a no."""
    return np.asarray(answers.fill_null(False) if answers.null_count else answers, dtype=bool)


def matches(texts: pa.Array, pattern: str) -> Array:
    """Which texts hold the regular expression."""
    return flags(pc.match_substring_regex(texts, pattern))


def sample(values: pa.Array) -> pa.Array:
    """A sample from all over the array."""
    if len(values) <= SAMPLE:
        return values
    return values.take((_SPOTS * len(values)).astype(np.intp))


def text_of(value: Any) -> str:
    """A typed value as a text file would hold it.

    >>> text_of(3.0), text_of(True), text_of(pd.Timestamp("2024-02-01")), text_of(["a", 1])
    ('3', 'True', '2024-02-01', 'a|1')
    """
    if isinstance(value, float | np.floating):
        return str(value).removesuffix(".0")
    if isinstance(value, datetime.datetime):
        return value.isoformat(sep=" ").removesuffix(" 00:00:00")
    if isinstance(value, set | frozenset):
        return "|".join(sorted(map(text_of, value)))
    if isinstance(value, LISTS):
        return "|".join(map(text_of, value))
    return str(value).encode(errors="replace").decode()


def texts_of(cells: pd.Series) -> pa.Array:
    """Every cell as text, and null where the frame has a null."""
    if isinstance(cells.dtype, pd.SparseDtype):
        cells = cells.sparse.to_dense()
    if _holds_strings(cells) or cells.dtype.kind in "iu":
        array = as_arrow(cells)
        return array if pa.types.is_large_string(array.type) else array.cast(pa.large_string())
    if storage_of(cells) in (Storage.LISTS, Storage.RECORDS, Storage.MIXED):
        pairs = zip(cells, cells.isna(), strict=True)
        return strings([None if empty else text_of(value) for value, empty in pairs])
    codes, values = pd.factorize(cells)
    listed = values.to_numpy() if values.dtype.kind == "f" else values
    return strings([text_of(value) for value in listed]).take(pa.array(codes, mask=codes < 0))


@dataclass(frozen=True)
class Distinct:
    """`codes` (one a cell, -1 for a null) index `texts`, which have no outer spaces."""

    codes: Array
    texts: pa.Array

    @classmethod
    def of(cls, texts: pa.Array) -> Self:
        encoded = pc.dictionary_encode(texts)
        codes = np.asarray(encoded.indices.fill_null(-1) if encoded.null_count else encoded.indices)
        trimmed = pc.utf8_trim_whitespace(encoded.dictionary)
        if trimmed.equals(encoded.dictionary):
            return cls(codes, trimmed)
        merged = pc.dictionary_encode(trimmed)
        return cls(cls(codes, trimmed).spread(np.asarray(merged.indices), -1), merged.dictionary)

    @cached_property
    def counts(self) -> Array:
        """How many cells hold each text."""
        return np.bincount(self.codes + 1, minlength=len(self.texts) + 1)[1:]

    def spread(self, values: Array, null: float) -> Array:
        """One value a text as one value a cell."""
        return np.append(values, np.array(null, values.dtype)).take(self.codes)

    def without(self, dropped: Array) -> Self:
        """The same cells with some texts taken for nulls."""
        if not dropped.any():
            return self
        places = np.where(dropped, -1, np.cumsum(~dropped) - 1).astype(np.int32)
        return type(self)(self.spread(places, -1), self.texts.filter(~dropped))
