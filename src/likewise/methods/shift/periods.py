"""Columns that tell when a row came. Later rows always differ in them, which alone is no sign of another class."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from likewise.table.columns import Column
from likewise.table.kinds import KINDS
from likewise.table.screening import names_a_period


def period_columns(columns: Sequence[Column]) -> list[int]:
    """The positions of the dates, of the columns that follow from one, and of those named as a year or a month is."""
    named = (at for at, one in enumerate(columns) if KINDS[one.kind].drifts or names_a_period(one.name))
    return sorted({*named, *calendar_columns(columns)})


def calendar_columns(columns: Sequence[Column]) -> list[int]:
    """The columns, such as a month's name, that follow from a date column."""
    found = []
    for dated in (column for column in columns if KINDS[column.kind].drifts):
        days = pd.factorize(np.floor(np.asarray(dated.scalars)), use_na_sentinel=False)[0]
        first = np.unique(days, return_index=True)[1][days]
        if 2 * days.max() < len(days):
            values = ((at, one.scalars) for at, one in enumerate(columns) if one.scalars is not None)
            found += [at for at, cells in values if np.array_equal(cells, cells[first], equal_nan=True)]
    return found
