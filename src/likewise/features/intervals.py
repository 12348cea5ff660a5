"""Cutting a number column into intervals. Interval i holds the values above cut i - 1, up to and including cut i."""

import numpy as np

from likewise.arrays import Array


def frequency_cuts(values: Array, intervals: int) -> Array:
    """Cuts in the gaps between values, as near as can be to equal shares. Few values get an interval each.

    >>> frequency_cuts(np.array([1.0, 2, 3, 4, 5, 6, np.nan]), 3)
    array([2.5, 4.5])
    """
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    gaps = np.arange(max(len(distinct) - 1, 0))
    if len(distinct) > intervals:
        below = np.cumsum(counts)[:-1]
        wanted = counts.sum() * np.arange(1, intervals) / intervals
        gaps = np.unique(np.searchsorted((below[:-1] + below[1:]) / 2, wanted))
    return np.asarray(distinct[gaps] / 2 + distinct[gaps + 1] / 2)


def interval_codes(values: Array, cuts: Array) -> Array:
    """Each value's interval, or -1 for an empty cell."""
    codes = np.zeros(len(values), np.int32)
    if len(cuts) <= 16:  # a pass for each cut beats a binary search for each value
        for cut in cuts:
            codes += values > cut
    else:
        codes[:] = np.searchsorted(cuts, values)
    codes[np.isnan(values)] = -1
    return codes
