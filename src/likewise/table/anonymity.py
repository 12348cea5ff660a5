"""A table without the values that could name a person, by suppression and generalisation (Sweeney, 2002)."""

from dataclasses import replace

import numpy as np

from likewise.arrays import Array
from likewise.table.columns import Categories, Column, Numbers, Sets
from likewise.table.distinct import matches
from likewise.table.kinds import Field
from likewise.table.table import Table

# A value needs so many rows. A word or a name needs more, since one person often has several.
MIN_ROWS, MIN_ROWS_IN_TEXT = 5, 10
# In a tiny table this share of the rows will do, but never one row.
COMMON_SHARE = 0.2
# A number keeps so many digits of its distance from the middle of its column.
KEPT_DIGITS = 3
_ADDRESS = r"\S@\S+\.\pL"


def without_rare_values(table: Table) -> Table:
    """Rare values and e-mail addresses become empty cells, and numbers lose their extremes and last digits."""
    pairs = [_anonymous(table.schema[column.name], column) for column in table.columns]
    return replace(table, schema=table.schema.with_fields(one for one, _ in pairs), columns=[one for _, one in pairs])


def _anonymous(field: Field, column: Column) -> tuple[Field, Column]:
    least = MIN_ROWS_IN_TEXT if field.is_text else MIN_ROWS
    needed = int(np.clip(np.ceil(COMMON_SHARE * len(column.empty)), 2, least))
    if isinstance(column, Numbers):
        return field, replace(column, values=_generalised(column.values, needed))
    if not isinstance(column, Categories | Sets):
        return field, column
    codes = column.members.indices if isinstance(column, Sets) else column.codes[column.codes >= 0]
    kept = (np.bincount(codes, minlength=len(field.levels)) >= needed) & ~matches(field.level_texts, _ADDRESS)
    field = replace(field, levels=tuple(field.level_texts.filter(kept).to_pylist()))
    if isinstance(column, Sets):
        return field, replace(column, levels=field.levels, members=column.members[:, np.flatnonzero(kept)])
    recoded = np.r_[np.where(kept, np.cumsum(kept) - 1, -1), -1].astype(np.int32)
    return field, replace(column, levels=field.levels, codes=recoded[column.codes])


def _generalised(values: Array, needed: int) -> Array:
    """Top-coded at both ends, and rounded unless common, so that no bound of the model is one person's salary.

    >>> _generalised(np.r_[30_000 + 1001.0 * np.arange(40), 1_234_567], 5)[[0, -1]].tolist()
    [34000.0, 66000.0]
    """
    known = np.sort(values[~np.isnan(values)])
    if len(known) < needed:
        return np.full_like(values, np.nan)
    distinct, counts = np.unique(known, return_counts=True)
    values = values.clip(*sorted([known[needed - 1], known[-needed]]))
    low, middle, high = np.quantile(distinct, [0.25, 0.5, 0.75])
    rare = np.flatnonzero(np.isin(values, distinct[counts < needed]))
    places = KEPT_DIGITS - 1 - np.floor(np.log10(np.abs(values[rare] - middle).clip(high - low))).clip(-99, 99)
    for some in np.unique(places):
        values[rare[places == some]] = np.round(values[rare[places == some]], int(some))
    return np.asarray(values)
