"""Disguised missing values (Pearson, 2006): −999 among ages, or 9999-12-31 among dates."""

from collections.abc import Iterator

import numpy as np

from likewise.arrays import Array
from likewise.methods.repair.errors.base import POSSIBLE, REPEATS, SURE, Suspect, TextErrorModel
from likewise.methods.repair.errors.tails import MAX_FAR, upper_gap
from likewise.table.written import WrittenColumn

_NINES = [10.0**digits - step for digits in range(2, 10) for step in (1, 0.1, 0.01)]
NUMBERS = np.array([-1, -9, *_NINES, *np.negative(_NINES)])
# Day 0 of spreadsheets and of Unix, and the ends of databases' ranges.
DATES = np.array(["1753-01-01", "1899-12-30", "1899-12-31", "1900-01-01", "1970-01-01", "2999-12-31", "9999-12-31"])
# A sentinel lies this factor beyond the other numbers, or so many years beyond the other dates.
FACTOR, YEARS = 1.5, 5
# Where this share of the whole numbers end in 9, as prices do, 999 is one more of them.
ENDS_IN_NINE = 0.4
MIN_OTHERS = 10
REASON = "looks like a code for a missing value"


class Sentinel(TextErrorModel):
    kind, phrase = "sentinel", "with a code for empty"

    def suspects(self, column: WrittenColumn) -> Iterator[tuple[int, Suspect]]:
        if column.is_date or column.is_measure or (column.is_identifier and column.has_values):
            sure, possible = sentinels(column.values, column.counts, column.is_date)
            yield from ((code, Suspect("", SURE, REASON)) for code in np.flatnonzero(sure).tolist())
            yield from ((code, Suspect(None, POSSIBLE, REASON)) for code in np.flatnonzero(possible).tolist())


def sentinels(values: Array, counts: Array, are_dates: bool) -> tuple[Array, Array]:
    """Which of a column's distinct values surely are sentinels, and which may be: a −1 next to 0 may be a basement.

    >>> [mask.nonzero()[0].tolist() for mask in sentinels(np.array([-999.0, 30, 45, 80, 99]), np.full(5, 9), False)]
    [[0], []]
    """
    candidates = np.isin(values, DATES.astype("datetime64[D]").astype(float) if are_dates else NUMBERS)
    others, none = ~candidates & ~np.isnan(values), np.zeros(len(values), bool)
    if not candidates.any() or counts[others].sum() < MIN_OTHERS:
        return none, none
    rest = np.repeat(values[others], counts[others])
    if are_dates:
        return candidates & ((values < rest.min() - 365 * YEARS) | (values > rest.max() + 365 * YEARS)), none
    low, high = _without_slips(rest)
    outside = (values > high + abs(high) * (FACTOR - 1)) | (values < low - abs(low) * (1 - 1 / FACTOR))
    if np.mean(values[others] % 10 >= 9) >= ENDS_IN_NINE and others.sum() >= REPEATS:
        outside &= (values < 0) | (values > 10 * high)
    if high == 0:  # nothing shows what else the column's numbers would be like
        outside &= values < 0
    adjacent = (values == -1) & (low < 1)
    is_level = others.sum() < 2 * REPEATS and counts[adjacent].sum() >= MAX_FAR * len(rest) / REPEATS
    small = (values > 0) & (values < low)
    doubtful = (
        adjacent
        | (small & (values > low / 10))
        | ((counts == 1) & (values > 0) & (values < 2 * FACTOR * high) & ~small)
    )
    return candidates & outside & ~doubtful, candidates & outside & doubtful & ~(adjacent & is_level)


def _without_slips(values: Array) -> tuple[float, float]:
    """The least and the greatest value, but for any far-out ones."""
    sizes = np.log10(np.abs(values[values != 0]))
    high, low = (upper_gap(sign * sizes, np.log10(2.5), 0.1).edge for sign in (1, -1))
    kept = values[
        (np.abs(values) <= 10**high * (1 + 1e-9)) & ((values == 0) | (np.abs(values) >= 10**-low * (1 - 1e-9)))
    ]
    return float(kept.min()), float(kept.max())
