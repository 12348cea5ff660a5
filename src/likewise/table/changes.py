"""New values in some cells of a table, with every other cell left as it came."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from likewise.arrays import Array
from likewise.table.kinds import Field


@dataclass(frozen=True, eq=False)
class Change:
    """The `cells` that replace those in the `rows` of one column."""

    column: str
    rows: Array
    cells: pd.Series

    @classmethod
    def of(cls, field: Field, rows: Array, values: Array, like: pd.Series) -> Self:
        """From numbers or a category's codes, in the form of the column `like`."""
        return cls(field.name, rows, field.cells(values, like))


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
