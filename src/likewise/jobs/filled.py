"""The three columns that `label` and `predict` add to the user's own."""

import numpy as np
import pandas as pd

from likewise.arrays import Array
from likewise.table.names import RESULT_SUFFIXES, name_key
from likewise.table.table import Table

GIVEN = "given"


def per_row(source: Table, values: pd.Series | Array, name: str) -> pd.Series:
    """Values by entity, as a series by input row."""
    return pd.Series(values).take(source.entity).set_axis(source.sheet.cells.index).rename(name)


def filled_frame(source: Table, target: str, labels: pd.Series, confidence: Array, reasons: Array) -> pd.DataFrame:
    """The input with its answers, then COL_filled, COL_confidence and COL_reason, from values by entity.

    Those that an earlier run wrote are replaced.
    """
    names = [target + suffix for suffix in RESULT_SUFFIXES]
    cells, keys = source.sheet.cells, set(map(name_key, names))
    frame = cells.drop(columns=[column for column in cells.columns if name_key(column) in keys])
    if source.target and source.target.name in frame:
        frame[source.target.name] = source.target.cells.array
    # Only a given label shows as 1.
    rounded = np.where(confidence < 1, np.round(confidence.astype(float), 3).clip(max=0.999), 1.0)
    added = labels, rounded, pd.Series(reasons, dtype="str")
    return frame.assign(
        **{name: per_row(source, values, name).array for name, values in zip(names, added, strict=True)}
    )
