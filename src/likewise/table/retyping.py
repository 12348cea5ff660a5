"""Texts back into cells of the type that the user's column has."""

import datetime
from collections.abc import Sequence
from decimal import Decimal

import numpy as np
import pandas as pd

from likewise.table.cells import in_dtype, level_cells, take_cells
from likewise.table.columns import Kind
from likewise.table.distinct import Storage, storage_of
from likewise.table.kinds import Field
from likewise.table.kinds.date import date_cells, holds_times, stored_dates


def cells_from_texts(field: Field, texts: Sequence[str | None], like: pd.Series) -> pd.Series:
    """The inverse of `texts_of`, with a null for None. It raises ValueError for a text that `like` cannot hold.

    >>> cells_from_texts(Field("age", Kind.NUMBER), ["31", None], pd.Series([20, 40])).tolist()
    [31, <NA>]
    """
    given, storage = pd.Series(texts, dtype=object, name=like.name), storage_of(like)
    if storage is Storage.DATES:
        zone = getattr(like.dtype, "tz", None)
        moments = [pd.Timestamp(text) for text in given]
        local = [one if one is pd.NaT or one.tzinfo else one.tz_localize(zone or "UTC") for one in moments]
        return date_cells(stored_dates(pd.Series(pd.to_datetime(local, utc=True))), like)
    if holds_times(like):
        return given.map(datetime.time.fromisoformat, na_action="ignore").astype(like.dtype)
    if storage is Storage.NUMBERS:
        return _numbers(given, like)
    if storage is Storage.CATEGORIES:
        codes, levels = pd.factorize(given)
        if (
            isinstance(like.dtype, pd.CategoricalDtype)
            and storage_of(like.cat.categories.to_series()) is Storage.STRINGS
        ):
            return in_dtype(given, like)
        return take_cells(level_cells(tuple(levels), like), codes) if len(levels) else take_cells(like, codes)
    if storage is Storage.MIXED and field.kind is Kind.NUMBER:
        numbers = pd.to_numeric(given, errors="coerce").convert_dtypes().astype(object)
        return given.where(numbers.isna(), numbers)
    return given.astype(like.dtype)


def _numbers(texts: pd.Series, like: pd.Series) -> pd.Series:
    if like.dtype.kind == "m":
        return pd.to_timedelta(texts).astype(like.dtype)
    if like.dtype.kind == "f":
        return texts.astype(float).astype(like.dtype)
    exact = [None if text is None else _decimal(text) for text in texts]
    held = pd.api.types.infer_dtype(like.dropna().astype(object)) if like.dtype.kind == "O" else "integer"
    whole = all(value is None or value == value.to_integral_value() for value in exact)
    convert = Decimal if held == "decimal" else int if held == "integer" and whole else float
    cells = pd.Series([None if value is None else convert(value) for value in exact], dtype=object, name=like.name)
    if like.dtype.kind == "O":
        return cells.astype(like.dtype)
    limits = np.iinfo(getattr(like.dtype, "numpy_dtype", like.dtype))
    if not whole or not cells.dropna().between(limits.min, limits.max).all():
        raise ValueError(f"{like.dtype} cannot hold it")
    return cells.astype(like.iloc[:0].convert_dtypes().dtype if cells.hasnans else like.dtype)


def _decimal(text: str) -> Decimal:
    if not np.isfinite(float(text)):
        raise ValueError(f"{text} is not finite")
    return Decimal(text)
