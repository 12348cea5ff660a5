"""The columns that jobs add to the user's own."""

from typing import Any

import numpy as np
import pandas as pd

from likewise.arrays import Array
from likewise.table.names import KEY_COLUMN, RESULT_SUFFIXES, check_result_names, name_key, own_columns
from likewise.table.table import Table

GIVEN = "given"


def per_row(source: Table, values: pd.Series | Array, name: str) -> pd.Series:
    """Values by entity, as a series by input row."""
    return pd.Series(values).take(source.entity).set_axis(source.sheet.cells.index).rename(name)


def filled_frame(source: Table, target: str, labels: pd.Series, confidence: Array, reasons: Array) -> pd.DataFrame:
    """The input with its answers, then COL_filled, COL_confidence and COL_reason, from values by entity.

    A target that only the answers had is added, and the columns that an earlier run wrote are replaced.
    """
    check_result_names(source.sheet.cells.columns, target)
    names = [target + suffix for suffix in RESULT_SUFFIXES]
    cells, keys = source.sheet.cells, set(map(name_key, names))
    frame = cells.drop(columns=[column for column in cells.columns if name_key(column) in keys])
    if source.target:
        frame[source.target.name] = source.target.cells.array
    # Only a given label shows as 1.
    rounded = np.where(confidence < 1, np.round(confidence.astype(float), 3).clip(max=0.999), 1.0)
    added = labels, rounded, pd.Series(reasons, dtype="str")
    return frame.assign(
        **{name: per_row(source, values, name).array for name, values in zip(names, added, strict=True)}
    )


def listed_rows(source: Table, entities: Array, **added: Any) -> pd.DataFrame:
    """The first row of each entity, then likewise_NAME for each of `added`, then the key by which answers find it."""
    cells, rows = source.sheet.cells, source.first_rows[entities]
    frame = cells.iloc[rows].drop(columns=own_columns(cells.columns, source.target.name if source.target else None))
    if source.target and source.target.name in frame:
        frame[source.target.name] = source.target.cells.iloc[rows].array
    columns = {f"likewise_{name}": values for name, values in added.items()} | {KEY_COLUMN: source.keys[entities]}
    return frame.assign(**{name: pd.Series(values).array for name, values in columns.items()})
