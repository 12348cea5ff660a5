"""Structurally missing values: empty cells that do not apply, such as the garage's age where there is no garage.

They are those under a condition on another column that all but never has this one filled.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, hstack

from likewise.arrays import Array
from likewise.table.columns import Column, Kind, Numbers, membership

# A condition needs so many rows, with the cell empty in this share of them.
MIN_ROWS, EMPTY_SHARE = 10, 0.98
# Cells that are empty at random meet some condition less often than this (by Bonferroni), and any one less than this.
FALSE_ALARM, MAX_P_VALUE = 0.05, 1e-4
EQUAL, EMPTY, BELOW, ABOVE = "equal", "empty", "below", "above"


@dataclass(frozen=True, eq=False)
class Inapplicable:
    """The empty cells of one column that do not apply, as a mask of `rows`.

    Most are where the column `key` is empty, or is equal to, below or above its value in the row `example`.
    """

    rows: Array
    key: str
    relation: str
    example: int


def inapplicable_gaps(gaps: Mapping[str, Array], keys: Sequence[Column]) -> dict[str, Inapplicable]:
    """For those of the columns' masks of `gaps` that have any.

    >>> cars = Numbers("cars", np.tile([0.0, 1, 2], 20))
    >>> found = inapplicable_gaps({"built": (cars.values == 0) | (np.arange(60) == 1)}, [cars])["built"]
    >>> int(found.rows.sum()), found.key, found.relation
    (20, 'cars', 'equal')
    """
    gaps = {name: mask for name, mask in gaps.items() if np.count_nonzero(mask) >= MIN_ROWS}
    if not gaps or not keys:
        return {}
    parts = [_conditions(key) for key in keys]
    conditions = hstack([members for members, _ in parts], format="csc")
    owners = np.repeat(np.array([key.name for key in keys], object), [members.shape[1] for members, _ in parts])
    on_empty, sizes = np.concatenate([flags for _, flags in parts]), np.diff(conditions.indptr)
    counts = [
        key for key in keys if isinstance(key, Numbers) and key.kind is Kind.NUMBER and not (key.values % 1 > 0).any()
    ]
    max_log_p = np.log(min(MAX_P_VALUE, FALSE_ALARM / (len(sizes) + 2 * len(counts) + 1)))
    found = {}
    for name, mask in gaps.items():
        n_empty, least = mask.astype(np.float32) @ conditions, max(max_log_p / np.log(mask.mean() - 1e-9), MIN_ROWS)
        met = []
        for at in np.flatnonzero((n_empty >= np.maximum(EMPTY_SHARE * sizes, least)) & (owners != name)):
            rows = conditions.indices[conditions.indptr[at] : conditions.indptr[at + 1]]
            met.append((rows, owners[at], EMPTY if on_empty[at] else EQUAL, int(rows[0])))
        met += [end for key in counts if key.name != name for end in _ends(key, mask) if len(end[0]) >= least]
        if met:
            rows = np.zeros(len(mask), bool)
            rows[np.concatenate([one[0] for one in met])] = True
            # A value says why a cell is empty, and another gap only that it is.
            _, owner, relation, example = max(met, key=lambda one: len(one[0]) * (0.5 if one[2] == EMPTY else 1))
            found[name] = Inapplicable(rows & mask, owner, relation, example)
    return found


def _conditions(key: Column) -> tuple[csr_array, Array]:
    """Rows × conditions, and which of those is the empty cell. Dates have no other: a day of gaps is an outage."""
    values = key.scalars if key.scalars is not None and key.kind is not Kind.DATE else None
    levels = np.where(key.empty, 0, -1 if values is None else pd.factorize(values)[0] + 1)
    common = np.bincount(levels + 1, minlength=2)[1:] >= MIN_ROWS
    codes = np.append(np.where(common, common.cumsum() - 1, -1), -1)[levels]
    return membership(np.arange(len(codes)), codes, (len(codes), int(common.sum()))), np.flatnonzero(common) == 0


def _ends(key: Numbers, gaps: Array) -> list[tuple[Array, str, str, int]]:
    """The rows whose whole number, such as an age, is below or above that of every row that has the cell."""
    filled = np.flatnonzero(~gaps & ~key.empty)
    if not len(filled):
        return []
    low, high = filled[key.values[filled].argmin()], filled[key.values[filled].argmax()]
    return [
        (np.flatnonzero(key.values < key.values[low]), key.name, BELOW, int(low)),
        (np.flatnonzero(key.values > key.values[high]), key.name, ABOVE, int(high)),
    ]
