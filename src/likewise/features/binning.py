"""Cutting a number column into intervals. Interval i holds the values above cut i - 1, up to and including cut i."""

import math
from collections import deque

import numpy as np
from scipy.special import xlogy

from likewise.arrays import Array

# Entropy cuts are sought among this many equal shares of a column; finer places change next to nothing.
CANDIDATE_INTERVALS = 512
# A large table would justify hundreds of entropy cuts, whose pairs no table could fill.
MAX_ENTROPY_CUTS = 15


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


def entropy_cuts(values: Array, codes: Array) -> Array:
    """Fayyad and Irani's cuts: split where the classes `codes` part best, while that shortens their description.

    >>> entropy_cuts(np.arange(20.0), np.repeat([0, 1], 10))
    array([9.5])
    """
    candidates = frequency_cuts(values, CANDIDATE_INTERVALS)
    if not len(candidates):
        return candidates
    known, classes = ~np.isnan(values), int(codes.max()) + 1
    cells = interval_codes(values[known], candidates) * classes + codes[known]
    counts = np.bincount(cells, minlength=(len(candidates) + 1) * classes).reshape(-1, classes)
    chosen: list[int] = []
    spans = deque([(0, len(counts))])
    while spans and len(chosen) < MAX_ENTROPY_CUTS:
        start, stop = spans.popleft()
        if left := _worthwhile_split(counts[start:stop]):
            chosen.append(start + left - 1)
            spans += [(start, start + left), (start + left, stop)]
    return np.asarray(candidates[sorted(chosen)])


def _worthwhile_split(counts: Array) -> int:
    """How many of these intervals (× classes) go to the left of the best cut, or 0 if no cut pays for itself."""
    if len(counts) < 2:
        return 0
    whole, left = counts.sum(axis=0), counts.cumsum(axis=0)[:-1]
    best = int(np.argmin(_bits(left) + _bits(whole - left)))
    sides, signs = np.array([whole, left[best], whole - left[best]]), np.array([1, -1, -1])
    bits, present = _bits(sides), np.count_nonzero(sides, axis=1)
    naming_classes = math.log2(3 ** int(present[0]) - 2) - signs @ (present * bits / sides.sum(axis=1))
    return best + 1 if signs @ bits > math.log2(whole.sum() - 1) + naming_classes else 0


def _bits(counts: Array) -> Array:
    """Rows times the entropy of their classes, for each line of class counts."""
    rows = counts.sum(axis=1)
    return np.asarray((xlogy(rows, rows) - xlogy(counts, counts).sum(axis=1)) / math.log(2))
