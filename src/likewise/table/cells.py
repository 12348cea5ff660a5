"""Values back into cells of the dtype that the user's column has, and changes to some cells of a table."""

from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from likewise.arrays import Array
from likewise.files.cell_text import text_array
from likewise.table.distinct import Distinct, Storage, folded, match_levels, matches, storage_of, texts_of


def take_cells(choices: pd.Series, codes: Array) -> pd.Series:
    """`choices` by code and missing for -1. Plain integers and bools become nullable only if one is missing."""
    codes = np.asarray(codes, np.intp)
    if choices.dtype.kind in "iub" and isinstance(choices.dtype, np.dtype) and (codes < 0).any():
        choices = choices.convert_dtypes()
    return pd.Series(choices.array.take(codes, allow_fill=True), dtype=choices.dtype, name=choices.name)


def put_cells(cells: pd.Series, choices: pd.Series, where: Array, codes: Array) -> pd.Series:
    """`cells` with `choices[codes]` in some rows, as objects if no one dtype holds both as they are."""
    fits = isinstance(choices.dtype, pd.CategoricalDtype) or choices.dtype == cells.dtype
    dtype = choices.dtype if fits or (choices.dtype.kind not in "iub" and cells.isna().all()) else object
    both = pd.concat([cells.astype(dtype), choices.astype(dtype)])
    return both.iloc[np.where(where, len(cells) + codes, np.arange(len(cells)))]


def level_cells(levels: tuple[str, ...], like: pd.Series) -> pd.Series:
    """Each level as a cell of the column `like`, in a wider dtype where that column could not hold it."""
    if storage_of(like) is Storage.STRINGS:
        return pd.Series(levels, dtype=like.dtype, name=like.name)
    values, texts = Distinct.of(texts_of(like)), text_array(levels)
    example_rows = np.zeros(len(values.texts) + 1, np.intp)
    example_rows[values.codes] = np.arange(len(like))
    found = match_levels(texts, values.texts)
    if (found >= 0).all():
        return like.iloc[example_rows[found]].reset_index(drop=True)
    held = like.cat.categories.to_series() if isinstance(like.dtype, pd.CategoricalDtype) else like
    cells = _new_cells(texts, held).astype(object)
    cells[found >= 0] = like.iloc[example_rows[found[found >= 0]]].to_numpy(object)
    return in_dtype(cells, like)


def _new_cells(texts: pa.Array, like: pd.Series) -> pd.Series:
    """Texts as the sort of value that `like` holds, where they all are one."""
    keys = folded(texts)
    if pd.api.types.infer_dtype(like) == "boolean" and matches(keys, "^(true|false)$").all():
        return keys.to_pandas() == "true"
    if storage_of(like) is Storage.NUMBERS and matches(keys, r"^-?(0|[1-9]\d*)(\.\d+)?$").all():
        return pd.to_numeric(keys.to_pandas().astype(object))
    return texts.to_pandas()


def in_dtype(cells: pd.Series, like: pd.Series) -> pd.Series:
    """`cells` in the dtype of `like` if that changes none of them."""
    dtype, cells = like.dtype, cells.rename(like.name)
    if isinstance(dtype, pd.CategoricalDtype):
        added = [value for value in cells.dropna().unique() if value not in dtype.categories]
        return cells.astype(like.cat.add_categories(added).dtype)
    held = pd.api.types.infer_dtype(cells)
    fits = {"string": "OU", "boolean": "b", "integer": "iuf", "floating": "f", "mixed-integer-float": "f"}
    if held == "empty" or dtype.kind in fits.get(held, "O"):
        return cells.astype(dtype)
    return cells.infer_objects()


def number_cells(values: Array, like: pd.Series) -> pd.Series:
    cells, dtype = pd.Series(values, name=like.name), like.dtype
    if dtype.kind == "m":
        return pd.to_timedelta(cells, unit="s").dt.round("us").astype(dtype)
    if dtype.kind == "O":
        held = pd.api.types.infer_dtype(like.dropna().astype(object))
        convert: Any = {"decimal": lambda value: Decimal(repr(value)), "integer": int}.get(held, float)
        objects = [None if np.isnan(value) else convert(value) for value in values.tolist()]
        return pd.Series(objects, dtype=dtype, name=like.name)
    if dtype.kind == "f":
        return cells.astype(dtype)
    limits = np.iinfo(getattr(dtype, "numpy_dtype", dtype))
    cells = cells.round().clip(limits.min, limits.max)
    return cells.astype("Int64" if cells.hasnans and isinstance(dtype, np.dtype) else dtype)


@dataclass(frozen=True, eq=False)
class Change:
    """The `cells` that replace those in the `rows` of one column."""

    column: str
    rows: Array
    cells: pd.Series


def changed(cells: pd.DataFrame, changes: Iterable[Change]) -> pd.DataFrame:
    """A copy with the changes made. It keeps the index, the columns and their dtypes."""
    frame = cells.copy(deep=False)
    for change in changes:
        if len(change.rows):
            column, sources = cells[change.column], np.arange(len(cells))
            sources[change.rows] = len(cells) + np.arange(len(change.rows))
            if isinstance(change.cells.dtype, pd.CategoricalDtype):
                column = column.astype(change.cells.dtype)
            frame[change.column] = pd.concat([column, change.cells]).iloc[sources].set_axis(cells.index)
    return frame


def changed_mask(cells: pd.DataFrame, changes: Iterable[Change]) -> pd.DataFrame:
    """True for each changed cell, in the columns that have any."""
    return pd.DataFrame({one.column: np.isin(np.arange(len(cells)), one.rows) for one in changes if len(one.rows)})
