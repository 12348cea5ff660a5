"""Values that lie beyond an empty stretch at one end of a column."""

from typing import NamedTuple

import numpy as np

from likewise.arrays import Array

# Only this share of the values at each end can be far out.
MAX_FAR = 0.1
# The tail's scale is estimated from so many values before the gap, and is taken as uncertain as if from so few.
SCALE_VALUES, DEGREES_OF_FREEDOM = 30, 8
# Many values beyond a gap make it less likely in one tail, but likelier that they are a second population.
MAX_BEYOND = 5
MAX_P_VALUE = 0.02
# For sizes, in decades: the narrowest gap before a far-out one, a factor of 2.5, and the least scale of a tail.
MIN_GAP, MIN_TAIL_SCALE = 0.4, 0.1
# A value in so many cells is right, and so is one in the fewer where there is little else that far out.
ESTABLISHED, MIN_REPEATS = 10, 3


class Gap(NamedTuple):
    """Values above `edge` are far out. A heavy tail leaves such a gap with probability `p_value`."""

    edge: float = np.inf
    p_value: float = 1.0


def upper_gap(values: Array, min_width: float, min_scale: float) -> Gap:
    """The first gap too wide for an exponential tail, whose scale is Hill's estimate (Hill, 1975).

    The j-th spacing from the end of such a tail is exponential with 1/j of its scale (Rényi, 1953). Values up to one
    that repeats are never far out: one that is established, or has half of the cells beyond the gap.

    >>> upper_gap(np.r_[np.arange(50.0), 400], 5, 1).edge, upper_gap(np.arange(50.0) ** 2, 5, 1).edge
    (49.0, inf)
    """
    ordered = np.sort(values)
    levels, counts = np.unique(ordered, return_counts=True)
    if len(levels) < 2:
        return Gap()
    start = max(np.quantile(ordered, 1 - MAX_FAR, method="lower"), levels[counts >= ESTABLISHED].max(initial=-np.inf))
    for at in np.flatnonzero((np.diff(levels) >= min_width) & (levels[:-1] >= start)):
        inner = ordered[: np.searchsorted(ordered, levels[at], side="right")][-SCALE_VALUES:]
        scale, n_beyond = max((inner - inner[0]).mean(), min_scale), min(len(levels) - 1 - at, MAX_BEYOND)
        p_value = (1 + n_beyond * (levels[at + 1] - levels[at]) / scale / DEGREES_OF_FREEDOM) ** -DEGREES_OF_FREEDOM
        beyond = counts[at + 1 :]
        if p_value < MAX_P_VALUE and beyond.max() < max(MIN_REPEATS, beyond.sum() / 2):
            return Gap(float(levels[at]), float(p_value))
    return Gap()


def log_sizes(numbers: Array) -> Array:
    """The decimal logarithm of each number's size, and NaN for zero."""
    return np.asarray(np.log10(np.where(numbers == 0, np.nan, np.abs(numbers))))


def far_p_values(values: Array, min_width: float, min_scale: float) -> Array:
    """For each value that is far out at either end, the p-value of its gap, and 1 for the others and for NaN."""
    known, p_values = values[~np.isnan(values)], np.ones(len(values))
    for sign in (1, -1):
        gap = upper_gap(sign * known, min_width, min_scale)
        p_values[sign * values > gap.edge] = gap.p_value
    return p_values
